#include "call.h"

#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tenon/tenon.h>

#include "data.h"
#include "machine.h"
#include "operands.h"

typedef struct kit_block {
  struct kit_block *next;
  alignas(max_align_t) char bytes[];
} kit_block;

void kit_call_begin(kit_call *call, const kit_case *test) {
  memset(call, 0, sizeof *call);
  call->test = test;
  call->data = test->data;
  call->tiles = kit_max(test->tiles, 1);
  call->random = kit_random_start((uint64_t)test->seed, 0);
  call->spare.format = kit_format_of(test->dtype);
  kit_require(call, test->layout == KIT_LAYOUT_DENSE || (test->tiles <= 1 && !test->in_place));
  /* A failure spoils the whole of an allocation. */
  kit_require(call, test->together ? !test->bad : !test->skip);
}

void kit_call_release(kit_call *call) {
  while (call->blocks) {
    kit_block *next = call->blocks->next;
    free(call->blocks);
    call->blocks = next;
  }
}

void *kit_call_allocate(kit_call *call, int64_t count, size_t size) {
  if (!kit_require(call, count >= 0)) {
    return NULL;
  }
  uint64_t bytes;
  if (!kit_require(call, !__builtin_mul_overflow(count, size, &bytes) && bytes < INT64_MAX / 2)) {
    return NULL;
  }
  /* Untouched pages do not lower the figure that the system gives, so count them here. */
  call->allocated += bytes;
  kit_block *block =
      kit_memory_is_free(call->allocated) ? calloc(1, sizeof(kit_block) + bytes) : NULL;
  if (!block) {
    call->state = KIT_NO_MEMORY;
    return NULL;
  }
  /* Faulting a long axis in by small pages takes longer than its reference. */
  const size_t huge = 2 << 20, skip = -(uintptr_t)block->bytes % huge;
  if (bytes >= 16 * huge) {
    madvise(block->bytes + skip, (bytes - skip) / huge * huge, MADV_HUGEPAGE);
  }
  block->next = call->blocks;
  call->blocks = block;
  return block->bytes;
}

kit_value *kit_argument(kit_call *call, const char *name, int32_t kind) {
  kit_value *value =
      call->in_count < KIT_MAX_VALUES ? &call->in[call->in_count++] : &call->spare_value;
  kit_require(call, value != &call->spare_value);
  *value = (kit_value){.name = name, .kind = kind};
  return value;
}

kit_value *kit_output(kit_call *call, const char *name, int32_t kind) {
  kit_value *value =
      call->out_count < TENON_MAX_OUTPUTS ? &call->out[call->out_count++] : &call->spare_value;
  kit_require(call, value != &call->spare_value);
  *value = (kit_value){.name = name, .kind = kind};
  return value;
}

kit_tensor *kit_value_tensors(kit_call *call, kit_value *value, int64_t count, tenon_dtype dtype,
                              int32_t rank, const int64_t *shape) {
  if (!kit_require(call, rank >= 0 && rank <= TENON_MAX_RANK)) {
    return &call->spare;
  }
  kit_tensor model = {.dtype = dtype, .format = kit_format_of(dtype), .rank = rank};
  model.count = kit_span(shape, 0, rank);
  model.tiles = call->tiles;
  for (int32_t axis = 0; axis < rank; axis++) {
    model.shape[axis] = shape[axis];
  }
  const int64_t whole[] = {model.count, model.tiles, count, rank ? kit_max(shape[0], 1) : 1};
  kit_require(call, count <= TENON_MAX_LIST && kit_span(whole, 0, 3) >= 0 &&
                        kit_span(whole, 1, 4) >= 0 && (rank > 0 || model.tiles == 1));
  kit_tensor *tensors = kit_call_allocate(call, kit_max(count, 1), sizeof *tensors);
  for (int64_t i = 0; tensors && i < count; i++) {
    tensors[i] = model;
    if (value->place != KIT_SHAPE_ONLY) {
      tensors[i].data = kit_call_allocate(call, model.count, tenon_dtype_size(dtype));
    }
  }
  if (!tensors || !kit_ready(call)) {
    return &call->spare;
  }
  value->tensors = tensors;
  value->tensor_count = count;
  return tensors;
}

static void choose_layout(kit_call *call, kit_value *value, kit_tensor *tensor, int64_t usual) {
  value->takes_layout = true;
  const int64_t layout = kit_setting_field(call, value->name, "layout", usual);
  tensor->layout = tensor->rank && tensor->count ? (int)layout : KIT_LAYOUT_DENSE;
  kit_require(call, !tensor->layout || (tensor->tiles == 1 && !call->test->in_place));
}

/* For a tensor of the latest argument. A broadcast one holds its first slice over and over. */
static void take_layout(kit_call *call, kit_tensor *tensor) {
  choose_layout(call, &call->in[call->in_count - 1], tensor, call->test->layout);
  kit_tensor_changed(tensor);
}

void kit_tensor_fill(kit_call *call, kit_tensor *tensor) {
  if (kit_ready(call)) {
    kit_fill_data(call, tensor);
    take_layout(call, tensor);
  }
}

kit_tensor *kit_input(kit_call *call, const char *name, int32_t rank, const int64_t *shape) {
  return kit_operand(call, name, call->test->dtype, rank, shape);
}

static void choose_bad_index(kit_call *call, kit_tensor *indices, int64_t end) {
  const uint64_t sign = kit_sign_bit(&indices->format);
  const uint64_t half = UINT64_C(1) << (4 * indices->format.bytes);
  const int64_t places[] = {indices->count - 1, 0, kit_below(&call->random, indices->count)};
  call->bad_tensor = indices;
  call->always_bad = end == 0;
  call->bad_position = places[call->test->seed % 3];
  const uint64_t values[KIT_BAD_KINDS] = {[KIT_BAD_EXTENT] = (uint64_t)end,
                                          [KIT_BAD_NEGATIVE] = UINT64_MAX,
                                          [KIT_BAD_HIGHEST] = sign - 1,
                                          [KIT_BAD_LOWEST] = sign,
                                          [KIT_BAD_WRAPPED] =
                                              kit_part(indices, call->bad_position) +
                                              ((uint64_t)end / half + 1) * half};
  call->bad_bits = values[call->test->bad];
}

kit_tensor *kit_indices(kit_call *call, const char *name, int32_t rank, const int64_t *shape,
                        int64_t axis, int64_t end) {
  const kit_case *test = call->test;
  kit_value *value = kit_argument(call, name, TENON_KIND_TENSOR);
  kit_tensor *tensor = kit_value_tensors(call, value, 1, kit_index_dtype(test), rank, shape);
  kit_require(call, !test->index32 || end <= INT32_MAX);
  /* With nothing to point at, every index is bad, and the case has to say so. */
  if (!kit_require(call, end > 0 || tensor->count == 0 || test->bad)) {
    return tensor;
  }
  const bool one_line = axis < 0 || rank == 0;
  kit_fill_indices(call, tensor, one_line ? tensor->count : shape[axis],
                   one_line ? 1 : kit_span(shape, axis + 1, rank), end);
  take_layout(call, tensor);
  if (test->bad && kit_require(call, tensor->count && !kit_has_zero_stride(tensor->layout))) {
    choose_bad_index(call, tensor, end);
  }
  return tensor;
}

kit_tensor *kit_shape_only(kit_call *call, const char *name, int32_t rank, const int64_t *shape) {
  tenon_dtype dtype = call->test->dtype;
  if (call->test->mixed) {
    dtype = tenon_dtype_size(dtype) == 2 ? TENON_FLOAT64 : TENON_FLOAT16;
  }
  kit_value *value = kit_argument(call, name, TENON_KIND_TENSOR);
  value->place = KIT_SHAPE_ONLY;
  return kit_value_tensors(call, value, 1, dtype, rank, shape);
}

kit_tensor *kit_result(kit_call *call, const char *name, tenon_dtype dtype, int32_t rank,
                       const int64_t *shape) {
  kit_value *value = kit_output(call, name, TENON_KIND_TENSOR);
  kit_tensor *tensor = kit_value_tensors(call, value, 1, dtype, rank, shape);
  value->in_place = kit_same_as(call, name, dtype, rank, shape);
  if (value->in_place) {
    tensor->layout = value->in_place->tensors->layout;
  } else {
    choose_layout(call, value, tensor, KIT_LAYOUT_DENSE);
  }
  kit_require(call, !kit_has_zero_stride(tensor->layout));
  return tensor;
}

void kit_integer(kit_call *call, const char *name, int32_t kind, int64_t integer) {
  kit_argument(call, name, kind)->integer = integer;
}

tenon_scalar kit_scalar(kit_call *call) {
  tenon_scalar scalar = {.dtype = call->test->dtype};
  kit_tensor one = {scalar.dtype, kit_format_of(scalar.dtype), .count = 1};
  one.data = kit_call_allocate(call, 1, sizeof scalar.as);
  if (one.data) {
    kit_fill_scalar(call, &one);
    memcpy(scalar.as.bytes, one.data, sizeof scalar.as);
  }
  return scalar;
}

void kit_host_element(kit_call *call, const char *name, tenon_scalar element) {
  kit_value *value = kit_argument(call, name, TENON_KIND_TENSOR);
  kit_tensor *tensor = kit_value_tensors(call, value, 1, element.dtype, 1, (const int64_t[]){1});
  value->place = KIT_ON_HOST;
  tensor->tiles = 1;
  if (tensor->data) {
    memcpy(tensor->data, element.as.bytes, tenon_dtype_size(element.dtype));
  }
}

bool kit_call_is_in_place(const kit_call *call) {
  bool any = false;
  for (int i = 0; i < call->out_count; i++) {
    any |= call->out[i].in_place != NULL;
  }
  return any;
}

bool kit_call_launches(const kit_call *call) {
  if (call->test->refused || (call->test->in_place && call->same_bytes)) {
    return false;
  }
  for (const kit_value *out = call->out; out < call->out + call->out_count; out++) {
    for (int64_t i = 0; i < out->tensor_count; i++) {
      if (out->tensors[i].count && !out->tensors[i].absent) {
        return true;
      }
    }
  }
  return false;
}

void kit_call_swap_bad_index(kit_call *call) {
  kit_tensor *tensor = call->bad_tensor;
  if (tensor) {
    const uint64_t other = kit_part(tensor, call->bad_position);
    kit_store(tensor->data, tensor->format.bytes, call->bad_position, call->bad_bits);
    call->bad_bits = other;
  }
}
