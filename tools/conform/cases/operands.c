#include "operands.h"

#include <stdlib.h>
#include <strings.h>
#include <tenon/tenon.h>

#include "wide.h"

static void refuse(kit_call *call, const char *owner, const char *name, const char *text,
                   const char *rule, const char *choices) {
  if (kit_ready(call)) {
    snprintf(call->why, sizeof call->why, "%s.%s is '%s', but must be %s%s", owner, name, text,
             rule, choices);
  }
  kit_require(call, false);
}

const char *kit_setting_text(kit_call *call, const char *owner, const char *name) {
  if (!call->test->settings[0].name[0]) {
    return NULL;
  }
  char full[2 * KIT_NAME_SIZE];
  snprintf(full, sizeof full, "%s.%s", owner, name);
  const size_t used = strlen(call->asked);
  snprintf(call->asked + used, sizeof call->asked - used, "%s%s", used ? ", " : "", full);
  const int place = kit_case_find(call->test, full);
  call->settings_read |= place < 0 ? 0 : 1U << place;
  return place < 0 ? NULL : call->test->settings[place].text;
}

void kit_check_settings(kit_call *call) {
  for (int i = 0; kit_ready(call) && i < kit_setting_count(call->test); i++) {
    if (!kit_require(call, call->settings_read >> i & 1)) {
      snprintf(call->why, sizeof call->why, "%s has no setting named '%s'; it has %.1100s",
               call->test->op, call->test->settings[i].name, call->asked[0] ? call->asked : "none");
    }
  }
}

int64_t kit_setting_int(kit_call *call, const char *owner, const char *name, int64_t otherwise) {
  const char *text = kit_setting_text(call, owner, name);
  int64_t value = otherwise;
  if (text && kit_parse_list(text, 1, &value) != 1) {
    refuse(call, owner, name, text, "a whole number", "");
  }
  return value;
}

int64_t kit_setting_word(kit_call *call, const char *owner, const char *name, const char *words,
                         int64_t otherwise) {
  const char *text = kit_setting_text(call, owner, name), *rest = words;
  char word[2 * KIT_NAME_SIZE];
  for (int64_t place = 0; text && kit_next_name(&rest, word); place++) {
    if (strcasecmp(word, text) == 0) {
      return place;
    }
  }
  if (text) {
    refuse(call, owner, name, text, "one of ", words);
  }
  return otherwise;
}

int64_t kit_setting_field(kit_call *call, const char *owner, const char *name, int64_t otherwise) {
  const char *text = kit_setting_text(call, owner, name);
  int64_t value = otherwise;
  problem why;
  if (text && kit_ready(call) && !kit_require(call, kit_parse_field(name, text, &value, &why))) {
    snprintf(call->why, sizeof call->why, "%s.%.1200s", owner, why.text);
  }
  return kit_ready(call) ? value : otherwise;
}

tenon_dtype kit_setting_dtype(kit_call *call, const char *owner, const char *name,
                              tenon_dtype otherwise) {
  const char *text = kit_setting_text(call, owner, name);
  if (text && tenon_dtype_parse(text, &otherwise) != TENON_OK) {
    refuse(call, owner, name, text, "a dtype", "");
  }
  return otherwise;
}

tenon_ints kit_setting_ints(kit_call *call, const char *owner, const char *name) {
  const char *text = kit_setting_text(call, owner, name);
  int64_t *items = text ? kit_call_allocate(call, TENON_MAX_RANK, sizeof *items) : NULL;
  const int count = items ? kit_parse_list(text, TENON_MAX_RANK, items) : 0;
  if (count < 0) {
    refuse(call, owner, name, text, "up to 9 whole numbers", "");
  }
  return (tenon_ints){items, kit_max(count, 0)};
}

int kit_setting_values(kit_call *call, const char *owner, long double values[KIT_MAX_STATED]) {
  const char *text = kit_setting_text(call, owner, "values"), *rest = text;
  char word[2 * KIT_NAME_SIZE], *end;
  int count = 0;
  while (text && count < KIT_MAX_STATED && kit_next_name(&rest, word)) {
    values[count++] = strtold(word, &end);
    if (*end) {
      refuse(call, owner, "values", text, "numbers with commas between", "");
    }
  }
  return count;
}

/* The new argument, or one that goes nowhere if the case does not set it. */
static kit_value *attribute(kit_call *call, const char *name, int32_t kind) {
  char full[2 * KIT_NAME_SIZE];
  snprintf(full, sizeof full, ".%s", name);
  return kit_case_find(call->test, full) < 0 ? &call->spare_value : kit_argument(call, name, kind);
}

int64_t kit_int_attribute(kit_call *call, const char *name, int64_t otherwise) {
  return attribute(call, name, TENON_KIND_INT)->integer =
             kit_setting_int(call, "", name, otherwise);
}

double kit_float_attribute(kit_call *call, const char *name, double otherwise) {
  const char *text = kit_setting_text(call, "", name);
  char *end = NULL;
  const double value = text ? strtod(text, &end) : otherwise;
  if (text && (end == text || *end)) {
    refuse(call, "", name, text, "a number", "");
  }
  attribute(call, name, TENON_KIND_SCALAR)->scalar = tenon_scalar_float(value);
  return value;
}

tenon_ints kit_ints_attribute(kit_call *call, const char *name, tenon_ints otherwise) {
  const tenon_ints given = kit_setting_ints(call, "", name);
  return attribute(call, name, TENON_KIND_INT_LIST)->ints = given.items ? given : otherwise;
}

int64_t kit_word_attribute(kit_call *call, const char *name, const char *words, int64_t otherwise) {
  attribute(call, name, TENON_KIND_STRING)->text = kit_setting_text(call, "", name);
  return kit_setting_word(call, "", name, words, otherwise);
}

tenon_dtype kit_dtype_attribute(kit_call *call, const char *name, tenon_dtype otherwise) {
  const tenon_dtype dtype = kit_setting_dtype(call, "", name, otherwise);
  attribute(call, name, TENON_KIND_DTYPE)->integer = dtype;
  return dtype;
}

const kit_value *kit_same_as(kit_call *call, const char *owner, tenon_dtype dtype, int32_t rank,
                             const int64_t *shape) {
  const char *name = kit_setting_text(call, owner, "is");
  for (const kit_value *in = call->in; name && in < call->in + call->in_count; in++) {
    const kit_tensor *tensor = in->tensors;
    if (strcmp(in->name, name) == 0 && in->kind == TENON_KIND_TENSOR && tensor &&
        in->place == KIT_ON_DEVICE && tensor->dtype == dtype && tensor->rank == rank &&
        tensor->tiles == call->tiles &&
        (rank == 0 || memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape) == 0)) {
      return in;
    }
  }
  if (name) {
    refuse(call, owner, "is", name, "an earlier input of the same shape and dtype", "");
  }
  return NULL;
}

kit_tensor *kit_operand(kit_call *call, const char *name, tenon_dtype dtype, int32_t rank,
                        const int64_t *shape) {
  const kit_value *same = kit_same_as(call, name, dtype, rank, shape);
  kit_value *value = kit_argument(call, name, TENON_KIND_TENSOR);
  if (same) {
    *value = *same;
    value->name = name;
    value->in_place = same;
    return value->tensors;
  }
  kit_tensor *tensor = kit_value_tensors(call, value, 1, dtype, rank, shape);
  const int64_t usual = call->data;
  call->data = kit_setting_field(call, name, "data", usual);
  tensor->any_byte = kit_setting_int(call, name, "bytes", 0);
  kit_tensor_fill(call, tensor);
  call->data = usual;
  long double stated[KIT_MAX_STATED];
  const int count = kit_setting_values(call, name, stated);
  if (count && kit_require(call, tensor->format.class != KIT_OPAQUE)) {
    for (int64_t part = 0; part < tensor->count * tensor->format.parts; part++) {
      kit_put(tensor, part, stated[part % count]);
    }
    kit_tensor_changed(tensor);
  }
  return tensor;
}

kit_tensor *kit_broadcast_operand(kit_call *call, const char *name, tenon_dtype dtype, int32_t rank,
                                  const int64_t *shape) {
  const bool is_number = kit_setting_int(call, name, "number", 0);
  const int64_t ones = kit_setting_int(call, name, "ones", 0);
  const int64_t drop = kit_setting_int(call, name, "drop", 0);
  const int32_t kept = is_number ? 0 : (int32_t)(rank - kit_min(kit_max(drop, 0), rank));
  int64_t own[TENON_MAX_RANK] = {0};
  for (int32_t back = 0; back < kept; back++) {
    own[kept - 1 - back] = ones >> back & 1 ? 1 : shape[rank - 1 - back];
  }
  const int64_t tiles = call->tiles;
  call->tiles = kept < rank || (rank && ones >> (rank - 1) & 1) ? 1 : tiles;
  kit_tensor *tensor = kit_operand(call, name, dtype, kept, own);
  call->tiles = tiles;
  if (is_number && kit_ready(call)) {
    kit_value *value = &call->in[call->in_count - 1];
    *value = (kit_value){name, TENON_KIND_SCALAR, .scalar.dtype = dtype};
    memcpy(value->scalar.as.bytes, tensor->data, tenon_dtype_size(dtype));
  }
  return tensor;
}

void kit_tensor_changed(kit_tensor *tensor) {
  if (tensor->layout == KIT_LAYOUT_BROADCAST) {
    const int64_t slice = tensor->count / tensor->shape[0];
    for (int64_t i = slice; i < tensor->count; i++) {
      kit_set(tensor, i, tensor->data, i - slice);
    }
  }
  for (int64_t i = 0; tensor->layout == KIT_LAYOUT_REPEATED && i < tensor->count; i++) {
    kit_set(tensor, i, tensor->data, i - i % tensor->shape[tensor->rank - 1]);
  }
}

void kit_unravel(const kit_tensor *tensor, int64_t index, int64_t *position) {
  for (int32_t axis = tensor->rank - 1; axis >= 0; index /= tensor->shape[axis--]) {
    position[axis] = index % tensor->shape[axis];
  }
}

int64_t kit_ravel(const kit_tensor *tensor, const int64_t *position) {
  int64_t index = 0;
  for (int32_t axis = 0; axis < tensor->rank; axis++) {
    index = index * tensor->shape[axis] + (tensor->shape[axis] == 1 ? 0 : position[axis]);
  }
  return index;
}

int64_t kit_broadcast_index(const kit_tensor *tensor, const kit_tensor *whole, int64_t index) {
  if (tensor->count == whole->count || tensor->count == 1) {
    return tensor->count == 1 ? 0 : index;
  }
  int64_t position[TENON_MAX_RANK] = {0};
  kit_unravel(whole, index, position);
  return kit_ravel(tensor, position + whole->rank - tensor->rank);
}
