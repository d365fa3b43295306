/* embedding and its two gradients: ids of the case's shape, and a table [count, width]. */
#include "shapes.h"
#include "total.h"

/* Adds `ids`, and gives the shape that the rows they pick have. */
static const kit_tensor *add_ids(kit_call *call, int64_t *picked) {
  const kit_case *test = call->test;
  if (!kit_require(call, test->rank < TENON_MAX_RANK && test->padding_row <= test->count)) {
    return NULL;
  }
  memcpy(picked, test->shape, sizeof test->shape);
  picked[test->rank] = test->width;
  return kit_indices(call, "ids", test->rank, test->shape, -1, test->count);
}

static void build_embedding(kit_call *call) {
  const kit_case *test = call->test;
  int64_t picked[TENON_MAX_RANK];
  const kit_tensor *ids = add_ids(call, picked);
  if (!ids) {
    return;
  }
  kit_tensor *weight = kit_input(call, "weight", KIT_SHAPE(test->count, test->width));
  weight->tiles = 1;
  kit_integer(call, "padding_idx", TENON_KIND_INT, test->padding_row - 1);
  kit_tensor *out = kit_result(call, "out", test->dtype, test->rank + 1, picked);
  kit_require(call, !test->bad || test->width > 0);
  for (int64_t i = 0; kit_ready(call) && test->count && i < ids->count; i++) {
    const int64_t id = kit_integer_at(ids, i);
    for (int64_t column = 0; id != test->padding_row - 1 && column < test->width; column++) {
      kit_set(out, i * test->width + column, weight->data, id * test->width + column);
    }
  }
}

static void build_embedding_grad(kit_call *call) {
  const kit_case *test = call->test;
  int64_t picked[TENON_MAX_RANK];
  const kit_tensor *ids = add_ids(call, picked);
  if (!ids || !kit_require(call, !test->bad)) {
    return;
  }
  kit_shape_only(call, "weight", KIT_SHAPE(test->count, test->width))->tiles = 1;
  const kit_tensor *out_grad = kit_input(call, "out_grad", test->rank + 1, picked);
  kit_integer(call, "padding_idx", TENON_KIND_INT, test->padding_row - 1);
  kit_value *result = kit_output(call, "weight_grad", TENON_KIND_SELECTED_ROWS);
  kit_tensor *value =
      kit_value_tensors(call, result, 1, test->dtype, KIT_SHAPE(ids->count, test->width));
  int64_t *rows = kit_call_allocate(call, ids->count * ids->tiles, sizeof *rows);
  if (!rows) {
    return;
  }
  result->integer = test->count;
  result->ints = (tenon_ints){rows, ids->count * ids->tiles};
  for (int64_t i = 0; i < result->ints.count; i++) {
    rows[i] = kit_integer_at(ids, i % ids->count);
  }
  for (int64_t i = 0; i < value->count; i++) {
    if (rows[i / test->width] != test->padding_row - 1) {
      kit_set(value, i, out_grad->data, i);
    }
  }
}

static void build_dense_grad(kit_call *call) {
  const kit_case *test = call->test;
  int64_t picked[TENON_MAX_RANK];
  const kit_tensor *ids = add_ids(call, picked);
  if (!ids ||
      !kit_require(call, call->tiles == 1 && (!test->bad || (test->width && test->count)))) {
    return;
  }
  kit_shape_only(call, "weight", KIT_SHAPE(test->count, test->width));
  const kit_tensor *out_grad = kit_input(call, "out_grad", test->rank + 1, picked);
  kit_integer(call, "padding_idx", TENON_KIND_INT, test->padding_row - 1);
  const kit_sums sums = kit_sums_begin(
      call, kit_result(call, "weight_grad", test->dtype, KIT_SHAPE(test->count, test->width)));
  for (int64_t i = 0; kit_ready(call) && i < out_grad->count; i++) {
    const int64_t id = kit_integer_at(ids, i / test->width);
    if (id != test->padding_row - 1) {
      kit_sums_add(&sums, id * test->width + i % test->width, out_grad, i);
    }
  }
  kit_put_sums(call, &sums);
}

static bool is_dense(const kit_plan *plan) { return plan->reference->build == build_dense_grad; }
static bool is_gradient(const kit_plan *plan) { return strcmp(plan->op, "embedding") != 0; }

static kit_case *in_table(kit_plan *plan, kit_case *test, int64_t rows, int64_t width) {
  kit_random *random = &plan->random;
  test->count = rows;
  test->width = width;
  test->index = kit_below(random, 4) ? KIT_INDEX_RANDOM : kit_below(random, KIT_INDEX_PATTERNS);
  test->index32 = kit_below(random, 2);
  test->mixed = is_gradient(plan) && kit_below(random, 8) == 0;
  test->padding_row = kit_below(random, 2) ? kit_between(random, 1, rows) : 0;
  return test;
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  kit_random *random = &plan->random;
  const int64_t width = kit_between(random, 1, 40);
  kit_case *test = kit_add_any(plan, (int32_t)kit_between(random, 1, 3), kit_max(most / width, 2));
  return in_table(plan, test, kit_between(random, 1, 20), width);
}

static void plan_bad_ids(kit_plan *plan) {
  kit_family(plan, "bad-index");
  for (int i = 0; i < 4 * (KIT_BAD_KINDS - 1); i++) {
    kit_case *test = in_table(plan, kit_add(plan, KIT_SHAPE(i % 3 ? 9 : 300)), 6, 1 + 8 * (i % 5));
    test->bad = 1 + i / 4;
    test->index32 = i % 2;
    /* An id of -1 is bad even when padding_idx is -1 too. */
    test->padding_row = i % 4 < 2 ? 0 : 3;
  }
  if (!is_dense(plan)) {
    kit_case *test = kit_add(plan, KIT_SHAPE(3));
    test->width = 4;
    test->bad = KIT_BAD_EXTENT;
  }
  in_table(plan, kit_add(plan, KIT_SHAPE(20011)), 50, 16)->bad = KIT_BAD_EXTENT;
}

static void plan_embedding(kit_plan *plan) {
  kit_family(plan, "ranks");
  for (int32_t rank = 0; rank < TENON_MAX_RANK; rank++) {
    in_table(plan, kit_add_any(plan, rank, 300), 7, 3);
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    in_table(plan, kit_add(plan, KIT_SHAPE(7)), 4, kit_widths[i]);
  }
  kit_family(plan, "padding");
  for (int i = 0; i < 8; i++) {
    kit_case *test = in_table(plan, kit_add(plan, KIT_SHAPE(11)), 3, i % 2 ? 37 : 2);
    test->index = KIT_INDEX_IDENTITY;
    test->padding_row = i / 2;
  }
  kit_family(plan, "empty");
  in_table(plan, kit_add(plan, KIT_SHAPE(0)), 3, 2);
  in_table(plan, kit_add(plan, KIT_SHAPE(4)), 3, 0);
  if (!is_gradient(plan) || is_dense(plan)) {
    plan_bad_ids(plan);
  }
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  in_table(plan, kit_add(plan, KIT_SHAPE(5003)), 70001, 2)->index = KIT_INDEX_RANDOM;
  if (is_dense(plan)) {
    return;
  }
  in_table(plan, kit_add_tiled(plan, kit_medium(plan), KIT_SHAPE(1031)), 9, 1);
  in_table(plan, kit_add_tiled(plan, KIT_LARGE / 67, KIT_SHAPE(131)), 29, 67)->padding_row = 2;
  if (is_gradient(plan)) {
    /* The table is only a shape, so ids past 2^32 cost nothing. */
    kit_case *test = in_table(plan, kit_add(plan, KIT_SHAPE(9)), INT64_C(1) << 33, 3);
    test->index = KIT_INDEX_REVERSED;
    test->index32 = 0;
    test->padding_row = test->count - 1;
  }
  if (kit_wants_bulk(plan)) {
    in_table(plan, kit_add_tiled(plan, kit_bulk(plan) / 515, KIT_SHAPE(131)), 29, 515);
  }
  if (kit_wants_huge(plan)) {
    kit_family(plan, "huge");
    in_table(plan, kit_add_tiled(plan, KIT_HUGE / 4099, KIT_SHAPE(131)), 29, 4099);
  }
}

KIT_OPS(embedding, {"embedding", KIT_MOVES, build_embedding, plan_embedding},
        {"embedding_sparse_grad", KIT_MOVES, build_embedding_grad, plan_embedding},
        {"embedding_grad", KIT_FLOATS, build_dense_grad, plan_embedding, .longest = 1 << 17});
