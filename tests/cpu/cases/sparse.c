#include "data.h"

/* Some rows of a table, with repeats. */
typedef struct {
  int64_t height, width, count;
  int64_t *rows;
  int64_t *elements; /* of the table, for each element of the rows' values */
} selection;

static selection select_rows(trial *t, const char *op, tenon_dtype dtype, int variant) {
  const int64_t reach[] = {3, 70, 700};
  selection s = {.width = pick(t, 1, reach[variant] < t->elements ? reach[variant] : t->elements)};
  s.count = 1 + t->elements / s.width;
  s.height = pick(t, 1, s.count);
  s.rows = allocate(s.count, sizeof *s.rows);
  s.elements = allocate(s.count * s.width, sizeof *s.elements);
  for (int64_t k = 0; k < s.count; k++) {
    s.rows[k] = pick(t, 0, s.height - 1);
    for (int64_t i = 0; i < s.width; i++) {
      s.elements[k * s.width + i] = s.rows[k] * s.width + i;
    }
  }
  describe(t, op, dtype, (shape){3, {s.height, s.count, s.width}}, variant);
  return s;
}

static tenon_selected_rows *wrap_rows(trial *t, const int64_t *rows, int64_t count, int64_t height,
                                      const array *value) {
  tenon_selected_rows *selected = NULL;
  must(t, tenon_selected_rows_create((tenon_ints){rows, count}, height, value->tensor, &selected));
  return selected;
}

static void check_rows(trial *t, const tenon_selected_rows *selected, const int64_t *rows,
                       int64_t count, int64_t height) {
  const tenon_ints found = tenon_selected_rows_rows(selected);
  if (found.count != count || tenon_selected_rows_height(selected) != height ||
      memcmp(found.items, rows, (size_t)count * sizeof *rows) != 0) {
    case_failed(t->label, "wrong rows or height");
  }
}

static void embedding_case(trial *t, tenon_dtype dtype, int variant) {
  static const char zero[16];
  selection s = select_rows(t, "embedding and its gradient", dtype, variant);
  const shape looked_up = {2, {s.count, s.width}};
  const int64_t padding = pick(t, 0, 1) ? s.rows[0] : -1;
  array ids =
      array_of_indices(t, pick(t, 0, 1) ? TENON_INT64 : TENON_INT32, (shape){1, {s.count}}, s.rows);
  array weight = array_random(t, dtype, (shape){2, {s.height, s.width}}, ANY_BITS);
  array out = array_create(t, dtype, looked_up);
  must(t, tenon_embedding(t->runtime, ids.tensor, weight.tensor, padding, &out.tensor, NULL));
  for (int64_t i = 0; i < out.count; i++) {
    s.elements[i] = s.rows[i / s.width] == padding ? -1 : s.elements[i];
  }
  check_moved(t, &out, &weight, s.elements, zero);

  if (dtype != TENON_BOOL) {
    array out_grad = array_random(t, dtype, looked_up, ANY_BITS);
    tenon_selected_rows *grad = wrap_rows(t, NULL, 0, s.height, &out);
    must(t, tenon_embedding_sparse_grad(t->runtime, ids.tensor, weight.tensor, out_grad.tensor,
                                        padding, &grad, NULL));
    for (int64_t i = 0; i < out.count; i++) {
      s.elements[i] = s.elements[i] < 0 ? -1 : i;
    }
    check_moved(t, &out, &out_grad, s.elements, zero);
    check_rows(t, grad, s.rows, s.count, s.height);
    tenon_selected_rows_release(grad);
    array_destroy(&out_grad);
  }
  free(s.rows);
  free(s.elements);
  array_destroy(&ids);
  array_destroy(&weight);
  array_destroy(&out);
}

static void merge_case(trial *t, tenon_dtype dtype, int variant) {
  selection s = select_rows(t, "merge_selected_rows", dtype, variant);
  int64_t *place = allocate(s.height, sizeof *place);
  int64_t *distinct = allocate(s.height, sizeof *distinct);
  int64_t groups = 0;
  for (int64_t k = 0; k < s.count; k++) {
    place[s.rows[k]] = 1;
  }
  for (int64_t row = 0; row < s.height; row++) {
    if (place[row]) {
      place[row] = groups;
      distinct[groups++] = row;
    }
  }
  for (int64_t i = 0; i < s.count * s.width; i++) {
    s.elements[i] = place[s.rows[i / s.width]] * s.width + i % s.width;
  }
  array value = array_random(t, dtype, (shape){2, {s.count, s.width}}, NOISE);
  array sums = array_create(t, dtype, (shape){2, {groups, s.width}});
  tenon_selected_rows *x = wrap_rows(t, s.rows, s.count, s.height, &value);
  tenon_selected_rows *merged = wrap_rows(t, NULL, 0, s.height, &sums);
  must(t, tenon_merge_selected_rows(t->runtime, x, &merged, NULL));
  check_summed(t, &sums, &value, s.elements, NULL, 0);
  check_rows(t, merged, distinct, groups, s.height);
  tenon_selected_rows_release(x);
  tenon_selected_rows_release(merged);
  free(place);
  free(distinct);
  free(s.rows);
  free(s.elements);
  array_destroy(&value);
  array_destroy(&sums);
}

static void sgd_case(trial *t, tenon_dtype dtype, int variant) {
  enum { RATE = 3 };
  selection s = select_rows(t, "sgd_dense_param_sparse_grad", dtype, variant);
  const shape table = {2, {s.height, s.width}};
  array param = array_random(t, dtype, table, NOISE);
  array value = array_random(t, dtype, (shape){2, {s.count, s.width}}, NOISE);
  array updated = array_create(t, dtype, table);
  tenon_selected_rows *grad = wrap_rows(t, s.rows, s.count, s.height, &value);
  tenon_tensor *rate = NULL;
  must(t, tenon_tensor_from_host(t->runtime, TENON_INT32, 0, NULL, &(int32_t){RATE}, &rate));
  const bool in_place = pick(t, 0, 1);
  if (in_place) {
    must(t, tenon_tensor_copy(updated.tensor, param.tensor));
  }
  must(t, tenon_sgd_dense_param_sparse_grad(t->runtime, in_place ? updated.tensor : param.tensor,
                                            rate, grad, &updated.tensor, NULL));
  check_summed(t, &updated, &value, s.elements, &param, RATE);
  tenon_tensor_release(rate);
  tenon_selected_rows_release(grad);
  free(s.rows);
  free(s.elements);
  array_destroy(&param);
  array_destroy(&value);
  array_destroy(&updated);
}

const family embedding_family = {"embedding", embedding_case, 3, true, true};
const family merge_family = {"merge_selected_rows", merge_case, 3, false, true};
const family sgd_family = {"sgd", sgd_case, 3, false, true};
