#include "tensor/indices.h"

#include "base/error.h"

tenon_status tn_check_indices(const char *name, const tenon_view *view, int64_t limit) {
  for (int64_t i = 0; i < view->count; i++) {
    const int64_t index = tn_index_at(view, i);
    if (index < 0 || index >= limit) {
      return tn_invalid("element %lld of %s is %lld, but it must be in [0, %lld)", (long long)i,
                        name, (long long)index, (long long)limit);
    }
  }
  return TENON_OK;
}
