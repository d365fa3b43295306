#include "data.h"

static int64_t *identity(int64_t count) {
  int64_t *map = allocate(count, sizeof *map);
  for (int64_t i = 0; i < count; i++) {
    map[i] = i;
  }
  return map;
}

static void flatten_case(trial *t, tenon_dtype dtype, int variant) {
  const int64_t columns = pick(t, t->elements / 12, t->elements / 6);
  const shape dims = {3, {2, 3, columns}};
  const shape flat = {2, {2, 3 * columns}};
  describe(t, "flatten", dtype, dims, variant);
  array from = array_random(t, dtype, variant ? flat : dims, ANY_BITS);
  array to = array_create(t, dtype, variant ? dims : flat);
  tenon_tensor *x = NULL;
  must(t, tenon_tensor_shape_only(dtype, dims.rank, dims.extents, &x));
  must(t, variant ? tenon_flatten_grad(t->runtime, x, from.tensor, &to.tensor, NULL)
                  : tenon_flatten(t->runtime, from.tensor, 1, -1, &to.tensor, NULL));
  int64_t *source = identity(to.count);
  check_moved(t, &to, &from, source, NULL);
  free(source);
  tenon_tensor_release(x);
  array_destroy(&from);
  array_destroy(&to);
}

static void full_case(trial *t, tenon_dtype dtype, int variant) {
  const shape dims = {1, {pick(t, t->elements / 2, t->elements)}};
  describe(t, "full", dtype, dims, variant);
  array value = array_random(t, dtype, (shape){0, {0}}, NOISE);
  array out = array_create(t, dtype, dims);
  tenon_scalar scalar = {.dtype = dtype};
  memcpy(scalar.as.bytes, value.bytes, (size_t)value.size);
  tenon_selected_rows *rows = NULL;
  must(t, tenon_selected_rows_create((tenon_ints){NULL, 0}, 5, out.tensor, &rows));
  if (variant == 0) {
    must(t, tenon_full(t->runtime, 1, dims.extents, scalar, dtype, &out.tensor, NULL));
  } else if (variant == 1) {
    must(t, tenon_full_sr(t->runtime, 1, dims.extents, scalar, dtype, &rows, NULL));
  } else {
    must(t,
         tenon_full_with_tensor_sr(t->runtime, value.tensor, 1, dims.extents, dtype, &rows, NULL));
  }
  int64_t *source = allocate(out.count, sizeof *source);
  check_moved(t, &out, &value, source, NULL);
  free(source);
  tenon_selected_rows_release(rows);
  array_destroy(&value);
  array_destroy(&out);
}

/* Takes a whole apart, with some slices unwanted, and then stacks all of it again. */
static void stack_case(trial *t, tenon_dtype dtype, int variant) {
  const int64_t count = variant % 3 == 0   ? pick(t, 2, 4)
                        : variant % 3 == 1 ? pick(t, 1, 9)
                                           : pick(t, 1, t->elements < 300 ? t->elements : 300);
  const int64_t widest[] = {1, 4, 70, t->elements / count};
  const int64_t inner = pick(t, 1 + widest[variant / 3] / 4, widest[variant / 3]);
  const int64_t outer = 1 + pick(t, t->elements / 2, t->elements) / (count * inner);
  const shape dims = {3, {outer, count, inner}};
  describe(t, "stack and stack_grad", dtype, dims, variant);
  array whole = array_random(t, dtype, dims, ANY_BITS);
  array *slices = allocate(count, sizeof *slices);
  tenon_list list = {allocate(count, sizeof *list.items), count};
  int64_t *source = allocate(whole.count, sizeof *source);
  const int64_t late = pick(t, 0, 1) ? pick(t, 0, count - 1) : -1;
  for (int64_t k = 0; k < count; k++) {
    slices[k] = array_create(t, dtype, (shape){2, {outer, inner}});
    list.items[k] = k == late ? NULL : slices[k].tensor;
  }
  must(t, tenon_stack_grad(t->runtime, whole.tensor, 1, &list, NULL));
  if (late >= 0) {
    memset(list.items, 0, (size_t)count * sizeof *list.items);
    list.items[late] = slices[late].tensor;
    must(t, tenon_stack_grad(t->runtime, whole.tensor, -2, &list, NULL));
  }
  for (int64_t k = 0; k < count; k++) {
    for (int64_t i = 0; i < outer * inner; i++) {
      source[i] = (i / inner * count + k) * inner + i % inner;
    }
    check_moved(t, &slices[k], &whole, source, NULL);
    list.items[k] = slices[k].tensor;
  }
  free(source);

  array again = array_create(t, dtype, dims);
  must(t, tenon_stack(t->runtime, list, 1, &again.tensor, NULL));
  source = identity(whole.count);
  check_moved(t, &again, &whole, source, NULL);
  for (int64_t k = 0; k < count; k++) {
    array_destroy(&slices[k]);
  }
  free(source);
  free(slices);
  free(list.items);
  array_destroy(&again);
  array_destroy(&whole);
}

const family flatten_family = {"flatten", flatten_case, 2, true, true};
const family full_family = {"full", full_case, 3, true, true};
const family stack_family = {"stack", stack_case, 12, true, true};
