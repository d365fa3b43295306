/* Every kernel against the CPU's. The environment chooses the style, the group size and the dtypes.
 * The shapes stand on both sides of each vector width, tile, task and chunk. */
#include <float.h>
#include <math.h>

#include "compare.h"

/* For a simulator: fewer pads, and one kind of data in each long scan. */
static bool is_brief(void) { return getenv("TENON_TEST_BRIEF") != NULL; }

TestSuite(kernels, .init = start, .fini = stop);

Test(kernels, fills_match_and_stop_at_ragged_ends) {
  FOR_EACH_DTYPE(dtype, "full") {
    const tenon_scalar value = tenon_scalar_complex(101.5, -3);
    const int64_t counts[] = {1, 3, 16, 37, 70001};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
      AGREE("full", INTS(&counts[i], 1), SCALAR(value), DTYPE(dtype));
      AGREE("full_sr", INTS(&counts[i], 1), SCALAR(value), DTYPE(dtype));
    }
    AGREE("full_with_tensor_sr", TENSOR(random_tensor(TENON_UINT8, SHAPE(1), SMALL_WHOLES)),
          INTS(&counts[3], 1), DTYPE(dtype == TENON_INT8 ? TENON_UINT8 : dtype));
    for (int64_t offset = 0; offset < 18; offset++) {
      tenon_tensor *both[] = {random_tensor(dtype, SHAPE(80), ANY_BITS), NULL};
      OK(tenon_tensor_to(both[0], cpu, &both[1]));
      const int64_t count = draw(1, 60);
      for (int side = 0; side < 2; side++) {
        tenon_tensor *window = NULL;
        const tenon_options options = {sizeof options, 0, side ? cpu : device};
        OK(tenon_tensor_view(both[side], offset, 1, &count, NULL, &window));
        OK(tenon_full(runtime, 1, &count, value, dtype, &window, &options));
        keep(window);
      }
      expect_same_bits(both[0], keep(both[1]), "a filled window");
    }
  }
}

Test(kernels, copies_of_strided_views_match) {
  FOR_EACH_DTYPE(dtype, "flatten") {
    tenon_tensor *base = random_tensor(dtype, SHAPE(6, 5, 40), ANY_BITS), *host = NULL;
    AGREE("flatten", TENSOR(base), INT(1), INT(2));
    AGREE("flatten_grad", TENSOR(base), TENSOR(base));
    OK(tenon_tensor_to(base, cpu, &host));
    keep(host);
    const struct {
      int64_t offset, extents[3], strides[3];
    } views[] = {{0, {40, 5, 6}, {1, 40, 200}},  {1199, {6, 5, 40}, {-200, -40, -1}},
                 {3, {6, 5, 33}, {200, 40, 1}},  {7, {4, 3, 20}, {0, 40, 0}},
                 {9, {1, 1, 1}, {77, -500, 13}}, {1, {3, 1, 20}, {400, 9, 2}}};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
      tenon_tensor *view = NULL, *expected = NULL, *flat = NULL;
      OK(tenon_tensor_view(base, views[i].offset, 3, views[i].extents, views[i].strides, &view));
      OK(tenon_tensor_view(host, views[i].offset, 3, views[i].extents, views[i].strides,
                           &expected));
      OK(tenon_flatten(runtime, keep(view), 0, 0, &flat, &on_device));
      expect_same_bits(keep(flat), keep(expected), "a strided view");
    }
  }
}

Test(kernels, stacks_match_on_every_axis) {
  const struct {
    int64_t rows, slices, run;
  } cases[] = {{1, 1, 1},  {45, 2, 1},  {2100, 4, 1}, {70, 3, 1},  {9, 4, 3},
               {5, 37, 2}, {3, 17, 50}, {40, 2, 16},  {2, 2, 9001}};
  FOR_EACH_DTYPE(dtype, "stack") {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
      tenon_tensor *slices[37];
      for (int64_t k = 0; k < cases[i].slices; k++) {
        slices[k] = random_tensor(dtype, SHAPE(cases[i].rows, cases[i].run), ANY_BITS);
      }
      const tenon_value list = {TENON_KIND_TENSOR_LIST, 0, {.list = {slices, cases[i].slices}}};
      AGREE("stack", list, INT(1));
      AGREE("stack", list, INT(i % 2 ? 0 : 2));
      const shape whole = SHAPE(cases[i].rows, cases[i].slices, cases[i].run);
      AGREE("stack_grad", TENSOR(random_tensor(dtype, whole, ANY_BITS)), INT(1));
      release_kept();
    }
  }
}

static const shape scan_shapes[] = {
    {3, {1, 1, 1}},  {3, {5, 15, 1}},   {3, {3, 83, 1}},   {3, {1, 35000, 1}}, {3, {2, 70, 3}},
    {3, {2, 9, 16}}, {3, {2, 150, 37}}, {3, {1, 3, 1045}}, {3, {1, 4200, 2}},  {3, {1, 1030, 17}}};

static int kinds_for(shape s) { return is_brief() && count_of(s) > 3000 ? 1 : 3; }

Test(kernels, scans_match_through_ties_and_nans) {
  FOR_EACH_DTYPE(dtype, "cummax") {
    for (size_t i = 0; i < COUNT_OF(scan_shapes); i++) {
      const contents kinds[] = {DRIFT, SPECIALS, ANY_BITS};
      for (int k = 0; k < kinds_for(scan_shapes[i]); k++) {
        tenon_tensor *x = random_tensor(dtype, scan_shapes[i], kinds[k]);
        AGREE((i + k) % 2 ? "cummax" : "cummin", TENSOR(x), INT(1),
              DTYPE(draw(0, 1) ? TENON_INT32 : TENON_INT64));
      }
      release_kept();
    }
  }
}

enum { LAGGING, AS_A_SCAN_GIVES, SCATTERED };

static tenon_tensor *scan_indices(shape s, int kind) {
  const int64_t extent = s.extents[1], columns = s.extents[2];
  int64_t *values = malloc(count_of(s) * sizeof *values);
  cr_assert_not_null(values);
  for (int64_t i = 0; i < count_of(s); i++) {
    const int64_t at = i / columns % extent;
    const bool fresh = at == 0 || draw(0, at / 4) == 0;
    values[i] = kind == SCATTERED ? draw(0, extent - 1)
                : kind == LAGGING ? at / 3
                : fresh           ? at
                                  : values[i - columns];
  }
  tenon_tensor *indices = index_tensor(draw(0, 1) ? TENON_INT32 : TENON_INT64, s, values);
  free(values);
  return indices;
}

Test(kernels, scan_gradients_match_for_any_indices) {
  FOR_EACH_DTYPE(dtype, "cummax_grad") {
    for (size_t i = 0; i < COUNT_OF(scan_shapes); i++) {
      tenon_tensor *grad = random_tensor(dtype, scan_shapes[i], SMALL_WHOLES);
      for (int kind = 0; kind < kinds_for(scan_shapes[i]); kind++) {
        AGREE(i % 2 ? "cummax_grad" : "cummin_grad", TENSOR(grad),
              TENSOR(scan_indices(scan_shapes[i], kind)), TENSOR(grad), INT(1));
      }
      release_kept();
    }
  }
}

Test(kernels, an_inexact_sum_keeps_the_stated_bound_and_its_bits) {
  enum { TERMS = 20000 };
  static float terms[TERMS];
  static const int32_t zeros[TERMS];
  double exact = 0, magnitude = 0;
  for (int i = 0; i < TERMS; i++) {
    terms[i] = (float)draw(-1000000, 2000000) / 3e5F;
    exact += terms[i];
    magnitude += fabsf(terms[i]);
  }
  tenon_tensor *indices = upload(TENON_INT32, SHAPE(TERMS), zeros);
  tenon_tensor *grad = upload(TENON_FLOAT32, SHAPE(TERMS), terms), *sums[2] = {NULL, NULL};
  for (int run = 0; run < 2; run++) {
    OK(tenon_cummax_grad(runtime, grad, indices, grad, 0, &sums[run], &on_device));
  }
  expect_same_bits(keep(sums[0]), keep(sums[1]), "a second run");
  float *actual = download(sums[0]);
  cr_assert_leq(fabs(actual[0] - exact), (TERMS - 1) * (FLT_EPSILON / 2) * magnitude);
  free(actual);
}

typedef struct pad_case {
  shape x, out;
  int64_t paddings[6];
  int32_t mode, format;
} pad_case;

/* Every sixth case has rows of several tasks. */
static pad_case draw_pad_case(int number) {
  pad_case c = {.mode = number % 4, .format = number / 4 % 2};
  const bool long_rows = number % 6 == 5;
  const int depth = c.format == TENON_NCDHW ? 2 : 1;
  const int64_t channels[] = {1, 2, 3, 19};
  c.x = SHAPE(long_rows ? 1 : draw(1, 2), 1, 1, 1, 1);
  c.x.extents[c.format == TENON_NCDHW ? 1 : 4] = channels[draw(0, long_rows ? 2 : 3)];
  c.out = c.x;
  for (int axis = 0; axis < 3; axis++) {
    const int64_t n = axis < 2    ? draw(1, long_rows ? 2 : 4)
                      : long_rows ? 2100
                                  : draw(1, c.format == TENON_NCDHW ? 24 : 5);
    const int64_t reach = c.mode == TENON_PAD_REFLECT ? (n > 5 ? 5 : n - 1) : long_rows ? 1 : 5;
    int64_t *pads = &c.paddings[4 - 2 * axis];
    do {
      const bool none = draw(0, 4) == 0;
      pads[0] = none ? 0 : draw(-3, reach);
      pads[1] = none ? 0 : draw(-3, reach);
    } while (n + pads[0] + pads[1] < 1);
    c.x.extents[depth + axis] = n;
    c.out.extents[depth + axis] = n + pads[0] + pads[1];
  }
  return c;
}

static int pad_cases(void) { return is_brief() ? 16 : 64; }

Test(kernels, pads_match_in_every_mode_and_layout) {
  FOR_EACH_DTYPE(dtype, "pad3d") {
    for (int i = 0; i < pad_cases(); i++) {
      const pad_case c = draw_pad_case(i);
      AGREE("pad3d", TENSOR(random_tensor(dtype, c.x, ANY_BITS)), INTS(c.paddings, 6), INT(c.mode),
            SCALAR(tenon_scalar_complex(7, -2)), INT(c.format));
      release_kept();
    }
    AGREE("pad3d", TENSOR(random_tensor(dtype, SHAPE(1, 2, 3, 0, 2), ANY_BITS)),
          INTS(((int64_t[]){1, 0, 2, 1, 0, 0}), 6), INT(TENON_PAD_CONSTANT),
          SCALAR(tenon_scalar_int(1)));
  }
}

Test(kernels, pad_gradients_match_in_every_mode_and_layout) {
  FOR_EACH_DTYPE(dtype, "pad3d_grad") {
    for (int i = 0; i < pad_cases(); i++) {
      const pad_case c = draw_pad_case(i);
      AGREE("pad3d_grad", TENSOR(random_tensor(dtype, c.x, ANY_BITS)),
            TENSOR(random_tensor(dtype, c.out, SMALL_WHOLES)), INTS(c.paddings, 6), INT(c.mode),
            SCALAR(tenon_scalar_int(0)), INT(c.format));
      release_kept();
    }
  }
}

Test(kernels, enormous_pads_that_cancel_do_not_overflow) {
  const int64_t far = (INT64_C(1) << 62) - 1;
  const int32_t modes[] = {TENON_PAD_CONSTANT, TENON_PAD_REPLICATE, TENON_PAD_CIRCULAR};
  tenon_tensor *x = random_tensor(TENON_FLOAT32, SHAPE(1, 2, 3, 5, 4), SMALL_WHOLES);
  for (int i = 0; i < 6; i++) {
    const int64_t lead = i % 2 ? far : -far;
    const int64_t paddings[] = {lead, -lead, -lead, lead, 0, 0};
    AGREE("pad3d", TENSOR(x), INTS(paddings, 6), INT(modes[i / 2]), SCALAR(tenon_scalar_int(9)),
          INT(TENON_NDHWC));
    AGREE("pad3d_grad", TENSOR(x), TENSOR(x), INTS(paddings, 6), INT(modes[i / 2]),
          SCALAR(tenon_scalar_int(0)), INT(TENON_NDHWC));
  }
}

Test(kernels, sparse_ops_match_with_repeated_rows) {
  enum { HEIGHT = 7, IDS = 20 };
  const int64_t widths[] = {1, 5, 16, 75};
  FOR_EACH_DTYPE(dtype, "merge_selected_rows") {
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
      int64_t rows[IDS];
      for (int k = 0; k < IDS; k++) {
        rows[k] = draw(1, HEIGHT - 1);
      }
      tenon_tensor *ids = index_tensor(i % 2 ? TENON_INT32 : TENON_INT64, SHAPE(IDS), rows);
      tenon_tensor *table = random_tensor(dtype, SHAPE(HEIGHT, widths[i]), SMALL_WHOLES);
      tenon_tensor *value = random_tensor(dtype, SHAPE(IDS, widths[i]), SMALL_WHOLES);
      const int64_t padding = i == 1 ? -1 : rows[3];
      AGREE("embedding", TENSOR(ids), TENSOR(table), INT(padding));
      AGREE("embedding_sparse_grad", TENSOR(ids), TENSOR(table), TENSOR(value), INT(padding));
      tenon_selected_rows *grad = NULL;
      OK(tenon_selected_rows_create((tenon_ints){rows, IDS}, HEIGHT, value, &grad));
      AGREE("merge_selected_rows", ROWS(grad));
      AGREE("sgd_dense_param_sparse_grad", TENSOR(table),
            TENSOR(random_tensor(dtype, SHAPE(1), SMALL_WHOLES)), ROWS(grad));
      tenon_selected_rows_release(grad);
    }
  }
}
