/* Releases the values that the core makes. */
#include "base/value.h"

void tenon_list_release(tenon_list *list) {
  if (!list) {
    return;
  }
  for (int64_t i = 0; list->items && i < list->count; i++) {
    tenon_tensor_release(list->items[i]);
  }
  free(list->items);
  *list = (tenon_list){NULL, 0};
}

void tenon_value_release(tenon_value *value) {
  if (!value) {
    return;
  }
  switch (value->kind) {
  case TENON_KIND_TENSOR: tenon_tensor_release(value->as.tensor); break;
  case TENON_KIND_TENSOR_LIST: tenon_list_release(&value->as.list); break;
  case TENON_KIND_SELECTED_ROWS: tenon_selected_rows_release(value->as.rows); break;
  default: tn_attribute_free(value);
  }
  *value = (tenon_value){.kind = TENON_KIND_NONE};
}
