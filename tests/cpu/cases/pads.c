#include "data.h"

typedef struct {
  int32_t mode, format;
  int64_t paddings[6];
  shape in, out;
  int64_t *source; /* for each element of the output */
} padding;

static int64_t position_read(int64_t i, int64_t n, int32_t mode) {
  switch (mode) {
  case TENON_PAD_REFLECT:
    return llabs(i) < 2 * (n - 1) - llabs(i) ? llabs(i) : 2 * (n - 1) - llabs(i);
  case TENON_PAD_REPLICATE: return i < 0 ? 0 : i < n ? i : n - 1;
  case TENON_PAD_CIRCULAR: return (i % n + n) % n;
  default: return i >= 0 && i < n ? i : -1;
  }
}

static void map_sources(padding *p) {
  const int depth_axis = p->format == TENON_NCDHW ? 2 : 1;
  int64_t count = 1;
  for (int axis = 0; axis < 5; axis++) {
    count *= p->out.extents[axis];
  }
  p->source = allocate(count, sizeof *p->source);
  /* Each axis in turn multiplies the map, from the back so that it can grow in place. */
  int64_t done = 1;
  for (int axis = 0; axis < 5 && count; axis++) {
    const int spatial = axis - depth_axis;
    const int64_t lead = spatial >= 0 && spatial < 3 ? p->paddings[4 - 2 * spatial] : 0;
    const int64_t n = p->in.extents[axis];
    const int64_t m = p->out.extents[axis];
    for (int64_t i = done * m - 1; i >= 0; i--) {
      const int64_t read = position_read(i % m - lead, n, p->mode);
      p->source[i] = read < 0 || p->source[i / m] < 0 ? -1 : p->source[i / m] * n + read;
    }
    done *= m;
  }
}

/* The variant gives the mode, the layout, and pads that are small, of any sign and size, or absent
 * from the inner axes. */
static padding padding_for(trial *t, int variant) {
  padding p = {.mode = variant % 4, .format = variant / 4 % 2, .in.rank = 5};
  const int style = variant % 3;
  const int64_t reach[] = {4, 70, 700};
  int64_t room = t->elements;
  const int64_t most_channels = p.format == TENON_NDHWC ? reach[pick(t, 0, 2)] : 2;
  const int64_t channels = pick(t, 1, most_channels < room / 8 ? most_channels : room / 8);
  const int depth_axis = p.format == TENON_NCDHW ? 2 : 1;
  const int64_t unpadded = style == 2 ? pick(t, 1, 2) : 0;
  p.in.extents[p.format == TENON_NCDHW ? 1 : 4] = channels;
  p.out = p.in;
  room /= channels;
  for (int k = 0; k < 3; k++) {
    const int64_t most = k == 0 ? reach[pick(t, 0, 2)] : 9;
    const int64_t n = pick(t, 1, most < room / 3 ? most : room / 3);
    const int64_t widest = p.mode == TENON_PAD_REFLECT ? n - 1 : style == 1 ? 2 * n + 1 : 3;
    for (int side = 0; side < 2 && k >= unpadded; side++) {
      p.paddings[2 * k + side] =
          style == 1 ? pick(t, -n, widest) : pick(t, 0, widest < 3 ? widest : 3);
    }
    if (n + p.paddings[2 * k] + p.paddings[2 * k + 1] < 0) {
      p.paddings[2 * k + 1] = 0;
    }
    const int64_t m = n + p.paddings[2 * k] + p.paddings[2 * k + 1];
    p.in.extents[depth_axis + 2 - k] = n;
    p.out.extents[depth_axis + 2 - k] = m;
    room /= m > n ? m : n;
  }
  p.in.extents[0] = p.out.extents[0] = room > 1 ? room : 1;
  map_sources(&p);
  return p;
}

static void describe_padding(trial *t, const char *op, tenon_dtype dtype, const padding *p,
                             int variant) {
  describe(t, op, dtype, p->in, variant);
  for (int i = 0; i < 6; i++) {
    const size_t length = strlen(t->label);
    snprintf(t->label + length, sizeof t->label - length, "%s%lld", i ? "," : ", paddings ",
             (long long)p->paddings[i]);
  }
}

static void pad_case(trial *t, tenon_dtype dtype, int variant) {
  padding p = padding_for(t, variant);
  describe_padding(t, "pad3d", dtype, &p, variant);
  array x = array_random(t, dtype, p.in, ANY_BITS);
  array out = array_create(t, dtype, p.out);
  const tenon_scalar value = tenon_scalar_complex(101.5, -7);
  tenon_scalar element;
  must(t, tenon_scalar_cast(value, dtype, &element));
  must(t,
       tenon_pad3d(t->runtime, x.tensor, p.paddings, p.mode, value, p.format, &out.tensor, NULL));
  check_moved(t, &out, &x, p.source, element.as.bytes);
  free(p.source);
  array_destroy(&x);
  array_destroy(&out);
}

static void pad_grad_case(trial *t, tenon_dtype dtype, int variant) {
  static const char zero[16];
  padding p = padding_for(t, variant);
  describe_padding(t, "pad3d_grad", dtype, &p, variant);
  array out_grad = array_random(t, dtype, p.out, p.mode == TENON_PAD_CONSTANT ? ANY_BITS : NOISE);
  array x_grad = array_create(t, dtype, p.in);
  tenon_tensor *x = NULL;
  must(t, tenon_tensor_shape_only(dtype, 5, p.in.extents, &x));
  must(t, tenon_pad3d_grad(t->runtime, x, out_grad.tensor, p.paddings, p.mode, p.format,
                           &x_grad.tensor, NULL));
  if (p.mode == TENON_PAD_CONSTANT) {
    int64_t *inverse = allocate(x_grad.count, sizeof *inverse);
    memset(inverse, -1, (size_t)x_grad.count * sizeof *inverse);
    for (int64_t i = 0; i < out_grad.count; i++) {
      if (p.source[i] >= 0) {
        inverse[p.source[i]] = i;
      }
    }
    check_moved(t, &x_grad, &out_grad, inverse, zero);
    free(inverse);
  } else {
    check_summed(t, &x_grad, &out_grad, p.source, NULL, 0);
  }
  free(p.source);
  tenon_tensor_release(x);
  array_destroy(&out_grad);
  array_destroy(&x_grad);
}

const family pad_family = {"pad3d", pad_case, 24, true, true};
const family pad_grad_family = {"pad3d_grad", pad_grad_case, 24, false, true};
