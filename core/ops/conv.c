/* Convolution. Its derivations multiply the filter by a copy of the windows, which they make in
 * tiles of TN_TILE elements or one row of windows. Besides that, they hold one padded copy of x. */
#include "ops/window.h"

/* The three ops have x, filter, one more tensor, and then the same attributes. */
static tn_window window_of(const tenon_arg *in) {
  return tn_window_of(VIEW(CONV2D_X), VIEW(CONV2D_FILTER)->shape + 2, ARG(CONV2D_STRIDES),
                      ARG(CONV2D_PADDINGS), ARG(CONV2D_DILATIONS), ARG(CONV2D_DATA_FORMAT), false);
}

static tenon_status convolved_shape(tenon_context *ctx, tenon_arg *in, tenon_output_shape *out) {
  const tenon_view *filter = VIEW(CONV2D_FILTER);
  const int64_t groups = INT(CONV2D_GROUPS);
  TN_TRY(tn_window_check(ctx, VIEW(CONV2D_X), ARG(CONV2D_STRIDES), ARG(CONV2D_PADDINGS),
                         ARG(CONV2D_DILATIONS)));
  TN_TRY(tn_expect_rank(ctx, "filter", filter, 4, 4));
  TN_TRY(tn_expect_pair(ctx, "the kernel of filter", (tenon_ints){filter->shape + 2, 2}));
  const tn_window window = window_of(in);
  if (groups < 1 || filter->shape[0] % groups || window.channels % groups ||
      window.channels / groups != filter->shape[1]) {
    return tn_reject(ctx,
                     "filter has shape %s and groups is %lld, but groups must divide its first "
                     "extent, and times its second give the channels of x, which are %lld",
                     tn_view_text(filter).chars, (long long)groups, (long long)window.channels);
  }
  return tn_window_shape(ctx, &window, filter->shape[0], out);
}

INFER(conv2d) {
  TN_TRY(convolved_shape(ctx, in, out[0]));
  TN_TRY(tn_expect_dtype(ctx, "filter", VIEW(CONV2D_FILTER), "x has", out[0]->dtype));
  return tn_expect_like(ctx, "bias", VIEW(CONV2D_BIAS), "the channels of out have", out[0]->dtype,
                        1, VIEW(CONV2D_FILTER)->shape);
}

/* Of the first two arguments, `wanted` gets a gradient and the other is read. */
static tenon_status check_grad(tenon_context *ctx, tenon_arg *in, int wanted,
                               tenon_output_shape *out) {
  TN_TRY(convolved_shape(ctx, in, out));
  TN_TRY(
      tn_expect_shape(ctx, "out_grad", VIEW(CONV2D_GRAD_OUT_GRAD), "conv2d gives", 4, out->shape));
  tn_set_shape(out, 4, in[wanted].as.tensor->shape);
  return tn_expect_dtype(ctx, wanted ? "x" : "filter", in[!wanted].as.tensor, "out_grad has",
                         out->dtype);
}

INFER(input_grad) { return check_grad(ctx, in, TENON_CONV2D_X, out[0]); }
INFER(filter_grad) { return check_grad(ctx, in, TENON_CONV2D_FILTER, out[0]); }

/* Some images, and some rows of their windows. */
typedef struct tile {
  int64_t image, images, row, rows;
} tile;

/* Starts from zeros, and is false after the last. */
static bool next_tile(const tn_window *w, tile *at) {
  const int64_t rows_that_fit =
      tn_most(1, TN_TILE / tn_most(1, w->channels * w->kernel[0] * w->kernel[1]) / w->out[1]);
  at->row += at->rows;
  if (at->row == w->out[0]) {
    at->image += at->images;
    at->row = 0;
  }
  at->rows = tn_least(rows_that_fit, w->out[0] - at->row);
  at->images = tn_least(tn_most(1, rows_that_fit / tn_most(1, w->out[0])), w->batch - at->image);
  return at->images > 0;
}

static tensor part(tn_derivation *d, tensor images, tile at) {
  return tn_sliced(d, tn_sliced(d, images, 0, at.image, at.images), 2, at.row, at.rows);
}

/* The windows as [images, groups, a filter's elements, positions]. */
static tensor columns(tn_derivation *d, tensor windows, tile at, int64_t groups) {
  tensor by_tap = tn_permuted(d, part(d, windows, at), INTS(0, 1, 4, 5, 2, 3));
  return tn_reshaped(d, by_tap,
                     INTS(at.images, groups, tenon_view_span(&by_tap->view, 1, 4) / groups,
                          at.rows * by_tap->shape[5]));
}

/* A tile of out, which is contiguous in either format, as [images, groups, filters, positions]. */
static tensor responses(tn_derivation *d, tensor out, tile at, int64_t groups) {
  tensor some = part(d, out, at);
  const int64_t *step = some->strides;
  tensor flat = tn_view(d, some, 0, INTS(at.images, some->shape[1], at.rows * some->shape[3]),
                        (int64_t[]){step[0], step[1], some->shape[3] > 1 ? step[3] : step[2]});
  return tn_split(d, flat, 1, groups);
}

static tensor filters(tn_derivation *d, tensor filter, int64_t groups) {
  return tn_split(d, tn_as_rows(d, filter, 1), 0, groups);
}

static tensor dense_out_grad(tn_derivation *d, const tn_window *window, const tenon_arg *in) {
  tensor grad = IN(CONV2D_GRAD_OUT_GRAD);
  return tn_channels_first(d, window, tn_reshaped(d, grad, tn_shape_of(grad)));
}

DERIVATION(conv2d) {
  const tn_window window = window_of(in);
  const int64_t groups = INT(CONV2D_GROUPS);
  tensor windows = tn_windows(d, &window, tn_window_pad(d, &window, IN(CONV2D_X), 0));
  tensor filter = filters(d, IN(CONV2D_FILTER), groups);
  tensor to = tn_channels_first(d, &window, OUT(0));
  const size_t mark = d->held_count;
  for (tile at = {0}; next_tile(&window, &at); tn_release_since(d, mark)) {
    INTO(responses(d, to, at, groups), matmul, filter, columns(d, windows, at, groups));
  }
  if (IN(CONV2D_BIAS)) {
    INTO(to, add, to, tn_along(d, IN(CONV2D_BIAS), 4, 1));
  }
}

DERIVATION(conv2d_input_grad) {
  const tn_window window = window_of(in);
  const int64_t groups = INT(CONV2D_GROUPS);
  tensor canvas = tn_window_canvas(d, &window, 0, OUT(0)->view.dtype);
  tensor windows = tn_windows(d, &window, canvas);
  tensor filter = filters(d, IN(CONV2D_FILTER), groups);
  tensor grad = dense_out_grad(d, &window, in);
  const int64_t taps = window.kernel[0] * window.kernel[1];
  const size_t mark = d->held_count;
  for (tile at = {0}; next_tile(&window, &at); tn_release_since(d, mark)) {
    tensor product = OP(matmul, filter, responses(d, grad, at, groups), 1, 0);
    tensor by_tap =
        tn_reshaped(d, product, INTS(at.images, window.channels, taps, at.rows, window.out[1]));
    for (int64_t tap = 0; tap < taps; tap++) {
      tensor reached = tn_window_tap(d, part(d, windows, at), tap);
      INTO(reached, add, reached, tn_selected(d, by_tap, 2, tap));
    }
  }
  COPY(tn_channels_first(d, &window, OUT(0)), tn_window_interior(d, &window, canvas));
}

DERIVATION(conv2d_filter_grad) {
  const tn_window window = window_of(in);
  const int64_t groups = INT(CONV2D_GROUPS);
  tensor windows = tn_windows(d, &window, tn_window_pad(d, &window, IN(CONV2D_X), 0));
  tensor total = filters(d, FILL(OUT(0), 0), groups);
  tensor grad = dense_out_grad(d, &window, in);
  const size_t mark = d->held_count;
  for (tile at = {0}; next_tile(&window, &at); tn_release_since(d, mark)) {
    tensor left = responses(d, grad, at, groups);
    tensor right = columns(d, windows, at, groups);
    const size_t tile_mark = d->held_count;
    for (int64_t i = 0; i < at.images; i++, tn_release_since(d, tile_mark)) {
      INTO(total, add, total,
           OP(matmul, tn_selected(d, left, 0, i), tn_selected(d, right, 0, i), 0, 1));
    }
  }
}

#define X_DOC "the images, of rank 4"
#define FILTER_DOC "[out channels, channels / groups, height, width], in either format"
#define ATTRIBUTES                                                                                 \
  TN_PARAM(INT_LIST, "strides", "height and width", .default_text = "1,1"), TN_PADDINGS,           \
      TN_PARAM(INT_LIST, "dilations", "height and width", .default_text = "1,1"),                  \
      TN_PARAM(INT, "groups", "how many sets of channels stay apart", .default_text = "1"),        \
      TN_IMAGE_FORMAT
#define FOR_KERNELS                                                                                \
  .for_kernels = "`paddings` has four entries, and the `choice` of `data_format` is TENON_NCHW "   \
                 "or TENON_NHWC."

const tn_builtin tn_conv_ops[] = {
    {"conv2d", infer_conv2d,
     .doc = "Slides each filter over x, which is padded with zeros, and sums the products.",
     .dtypes = TENON_FLOATS,
     .arguments = {TN_KEY("x", X_DOC), TN_TENSOR("filter", FILTER_DOC),
                   TN_OPTIONAL("bias", "a term for each out channel"), ATTRIBUTES},
     .outputs = {TN_TENSOR("out", "in the format of x")},
     TN_DERIVED(conv2d, "full cast matmul add"), FOR_KERNELS},
    {"conv2d_input_grad", infer_input_grad,
     .doc = "The gradient of conv2d for x, which is also the transposed convolution.",
     .dtypes = TENON_FLOATS,
     .arguments = {TN_SHAPE_OF("x", X_DOC), TN_TENSOR("filter", FILTER_DOC), TN_OUT_GRAD,
                   ATTRIBUTES},
     .outputs = {TN_X_GRAD}, TN_DERIVED(conv2d_input_grad, "full cast matmul add"),
     .family = "conv2d_grad", FOR_KERNELS},
    {"conv2d_filter_grad", infer_filter_grad,
     .doc = "The gradient of conv2d for filter. That for bias is a sum of out_grad.",
     .dtypes = TENON_FLOATS,
     .arguments = {TN_TENSOR("x", X_DOC), TN_SHAPE_OF("filter", FILTER_DOC), TN_OUT_GRAD,
                   ATTRIBUTES},
     .outputs = {TN_TENSOR("filter_grad", "the gradient of filter")},
     TN_DERIVED(conv2d_filter_grad, "full cast matmul add"), .family = "conv2d_grad"},
};
