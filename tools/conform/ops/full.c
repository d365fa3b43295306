/* full, full_sr and full_with_tensor_sr. The core converts the value, so cases give it in the key
 * dtype. */
#include "../cases/data.h"
#include "ops.h"

static void add_shape(kit_call *call) {
  const kit_case *test = call->test;
  int64_t *shape = kit_call_allocate(call, TENON_MAX_RANK, sizeof *shape);
  if (shape) {
    memcpy(shape, test->shape, sizeof test->shape);
    kit_require(call, !__builtin_mul_overflow(shape[0], kit_max(test->tiles, 1), &shape[0]));
  }
  kit_argument(call, "shape", TENON_KIND_INT_LIST)->ints = (tenon_ints){shape, test->rank};
}

/* With no `count` the output is as a new one would be. Its rows need not match its value. */
static void supply_rows(kit_call *call, kit_value *out) {
  const kit_case *test = call->test;
  int64_t *rows = kit_call_allocate(call, test->count, sizeof *rows);
  out->keeps_rows = true;
  out->ints = (tenon_ints){rows, test->count};
  out->integer = test->count ? 1 + kit_below(&call->random, 3 * test->count)
                             : test->shape[0] * kit_max(test->tiles, 1);
  for (int64_t i = 0; rows && i < test->count; i++) {
    rows[i] = kit_below(&call->random, out->integer);
  }
}

static void fill(kit_call *call, int32_t kind, tenon_scalar value) {
  const kit_case *test = call->test;
  kit_require(call, kind == TENON_KIND_TENSOR || test->rank > 0);
  kit_integer(call, "dtype", TENON_KIND_DTYPE, test->dtype);
  kit_tensor *out = kind == TENON_KIND_TENSOR
                        ? kit_result(call, "out", test->dtype, test->rank, test->shape)
                        : kit_value_tensors(call, kit_output(call, "out", kind), 1, test->dtype,
                                            test->rank, test->shape);
  if (kind == TENON_KIND_SELECTED_ROWS && kit_ready(call)) {
    supply_rows(call, &call->out[0]);
  }
  const size_t size = tenon_dtype_size(test->dtype);
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    memcpy((char *)out->data + (size_t)i * size, value.as.bytes, size);
  }
}

static void build_from_scalar(kit_call *call) {
  const tenon_scalar value = kit_scalar(call);
  const bool is_dense = strcmp(call->test->op, "full") == 0;
  add_shape(call);
  kit_argument(call, "value", TENON_KIND_SCALAR)->scalar = value;
  fill(call, is_dense ? TENON_KIND_TENSOR : TENON_KIND_SELECTED_ROWS, value);
}

static void build_from_tensor(kit_call *call) {
  const tenon_scalar value = kit_scalar(call);
  kit_host_element(call, "value", value);
  add_shape(call);
  fill(call, TENON_KIND_SELECTED_ROWS, value);
}

static bool is_sparse(const kit_plan *plan) { return strcmp(plan->op, "full") != 0; }

static kit_case *add_random(kit_plan *plan, int64_t most) {
  kit_case *test = kit_add_any(plan, (int32_t)kit_between(&plan->random, 1, 4), most);
  if (is_sparse(plan) && kit_below(&plan->random, 2)) {
    test->count = kit_between(&plan->random, 1, 2 * test->shape[0]);
  }
  return test;
}

static void plan_full(kit_plan *plan) {
  const int parts = kit_format_of(plan->dtype).parts;
  kit_family(plan, "ranks");
  for (int32_t rank = is_sparse(plan); rank <= TENON_MAX_RANK; rank++) {
    kit_add_any(plan, rank, 1500)->data = KIT_DATA_NOISE;
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    kit_add(plan, KIT_SHAPE(kit_widths[i]));
  }
  kit_family(plan, "values");
  for (int i = 0; i < KIT_SPECIAL_VALUES * (2 * parts - 1); i++) {
    kit_case *test = kit_add(plan, KIT_SHAPE(3, 23));
    test->data = KIT_DATA_SPECIAL;
    test->seed = i;
  }
  kit_add(plan, KIT_SHAPE(70))->data = KIT_DATA_ONES;
  kit_add(plan, KIT_SHAPE(70))->data = KIT_DATA_ZEROS;
  kit_family(plan, "rows");
  for (int64_t rows = 1; is_sparse(plan) && rows <= 9; rows += 2) {
    kit_case *test = kit_add(plan, KIT_SHAPE(5, 7));
    test->data = KIT_DATA_NOISE;
    test->count = rows;
  }
  kit_family(plan, "empty");
  kit_add(plan, KIT_SHAPE(0));
  kit_add(plan, KIT_SHAPE(3, 0, 2));
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  kit_add_tiled(plan, kit_medium(plan), KIT_SHAPE(4099))->data = KIT_DATA_NOISE;
  kit_add_tiled(plan, kit_medium(plan), KIT_SHAPE(4099))->data = KIT_DATA_ZEROS;
  kit_add_tiled(plan, KIT_LARGE, KIT_SHAPE(7, 1031))->data = KIT_DATA_NOISE;
  if (kit_wants_bulk(plan)) {
    kit_add_tiled(plan, kit_bulk(plan), KIT_SHAPE(30011))->data = KIT_DATA_NOISE;
  }
  if (kit_wants_huge(plan)) {
    kit_family(plan, "huge");
    kit_add_tiled(plan, KIT_HUGE, KIT_SHAPE(1000003))->data = KIT_DATA_ONES;
  }
}

KIT_OPS(full, {"full", KIT_FILLS, build_from_scalar, plan_full},
        {"full_sr", KIT_FILLS, build_from_scalar, plan_full},
        {"full_with_tensor_sr", KIT_FILLS, build_from_tensor, plan_full});
