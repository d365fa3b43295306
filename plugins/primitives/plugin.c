/* The Tenon backend "starter": a driver and the twelve primitives, from which Tenon derives
 * the ops of whole models. Each kernel is a plain loop, to be replaced by a launch on your chip.
 *
 * Host memory stands in for the device. Put your own calls where a comment says "SDK". */
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/views.h>

#define MAX_ALLOCATION ((uint64_t)1 << 36)

/* ---- The driver. A slot that fails returns tenon_fail(ctx, status, "why"). ---- */

static tenon_status count_devices(tenon_context *ctx, int32_t *out_count) {
  /* SDK: start the driver. With no device, fail with TENON_UNAVAILABLE and say what to install. */
  (void)ctx;
  *out_count = 1;
  return TENON_OK;
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  /* SDK: ask for the properties of device ctx->device_index. */
  snprintf(info->name, sizeof info->name, "starter %d", ctx->device_index);
  snprintf(info->detail, sizeof info->detail, "host memory stands in for the device");
  info->max_allocation = MAX_ALLOCATION;
  info->alignment = _Alignof(max_align_t);
  return TENON_OK;
}

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  /* SDK: allocate device memory. Tenon never reads through the handle, and pools what it gets. */
  *out_handle = bytes <= MAX_ALLOCATION ? malloc(bytes) : NULL;
  if (!*out_handle) {
    return tenon_fail(ctx, TENON_OUT_OF_MEMORY, "no room for %llu bytes",
                      (unsigned long long)bytes);
  }
  return TENON_OK;
}

static void deallocate(tenon_context *ctx, void *handle, uint64_t bytes) {
  /* SDK: free device memory. */
  (void)ctx, (void)bytes;
  free(handle);
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  /* SDK: copy from the host to the device, and wait for the copy. Mind the offset. */
  (void)ctx;
  memcpy((char *)to.handle + to.offset, from, bytes);
  return TENON_OK;
}

static tenon_status copy_out(tenon_context *ctx, void *to, tenon_memory from, uint64_t bytes) {
  /* SDK: copy from the device to the host, and wait for the copy. */
  (void)ctx;
  memcpy(to, (const char *)from.handle + from.offset, bytes);
  return TENON_OK;
}

static tenon_status copy_within(tenon_context *ctx, tenon_memory to, tenon_memory from,
                                uint64_t bytes) {
  /* SDK: copy within the device, and wait for the copy. `tenon bench` takes it as the ceiling. */
  (void)ctx;
  memcpy((char *)to.handle + to.offset, (const char *)from.handle + from.offset, bytes);
  return TENON_OK;
}

/* tenon/plugin.h describes the other optional slots: device state, streams and events. */
static const tenon_driver driver = {
    .struct_size = sizeof driver,
    .count_devices = count_devices,
    .describe_device = describe_device,
    .allocate = allocate,
    .deallocate = deallocate,
    .copy_in = copy_in,
    .copy_out = copy_out,
    .copy = copy_within,
};

/* ---- Elements. The loops compute in int64 or double, and narrow as they store. ---- */

typedef struct number {
  int64_t whole; /* of an integer or a bool */
  double real;   /* of a float32 */
} number;

static number whole(uint64_t value) { return (number){(int64_t)value, 0}; }
static number real(double value) { return (number){0, value}; }
static bool is_real(const tenon_view *view) { return view->dtype == TENON_FLOAT32; }

static void *address(const tenon_view *view, int64_t offset) {
  return (char *)view->memory.handle + view->memory.offset +
         offset * (int64_t)tenon_dtype_size(view->dtype);
}

/* Where an operand has element i of the shape of `like`. */
static void *element(const tenon_view *view, const tenon_view *like, int64_t i) {
  return address(view, tenon_offset_at(view, like->rank, like->shape, i));
}

static number load_from(const void *from, tenon_dtype dtype) {
  switch (dtype) {
  case TENON_BOOL: return whole(*(const uint8_t *)from != 0);
  case TENON_UINT8: return whole(*(const uint8_t *)from);
  case TENON_INT32: return whole((uint64_t) * (const int32_t *)from);
  case TENON_INT64: return whole(*(const uint64_t *)from);
  default: return real(*(const float *)from);
  }
}

static void store_to(void *to, tenon_dtype dtype, number value) {
  switch (dtype) {
  case TENON_BOOL: *(uint8_t *)to = value.whole != 0; break;
  case TENON_UINT8: *(uint8_t *)to = (uint8_t)value.whole; break;
  case TENON_INT32: *(uint32_t *)to = (uint32_t)value.whole; break;
  case TENON_INT64: *(int64_t *)to = value.whole; break;
  default: *(float *)to = (float)value.real;
  }
}

/* An operand of an elementwise op is a tensor or a number. */
static const void *operand(const tenon_arg *arg, const tenon_view *like, int64_t i) {
  return arg->kind == TENON_KIND_SCALAR ? (const void *)arg->as.scalar.as.bytes
                                        : element(arg->as.tensor, like, i);
}

static tenon_dtype dtype_of(const tenon_arg *arg) {
  return arg->kind == TENON_KIND_SCALAR ? arg->as.scalar.dtype : arg->as.tensor->dtype;
}

/* A view's lines along one axis: `starts` has the first element of each. */
typedef struct lines {
  tenon_view starts;
  int64_t shape[TENON_MAX_RANK];
  int64_t extent, step; /* along a line; the step is in bytes */
} lines;

static void find_lines(lines *found, const tenon_view *view, int32_t rank, int64_t axis) {
  const int64_t own = axis - (rank - view->rank);
  found->starts = *view;
  found->starts.shape = found->shape;
  found->starts.count = 1;
  found->extent = view->rank && own >= 0 ? view->shape[own] : 1;
  found->step = view->rank ? tenon_stride_along(view, rank, (int32_t)axis) *
                                 (int64_t)tenon_dtype_size(view->dtype)
                           : 0;
  for (int32_t i = 0; i < view->rank; i++) {
    found->shape[i] = i == own ? 1 : view->shape[i];
    found->starts.count *= found->shape[i];
  }
}

static char *along(const lines *view, const lines *like, int64_t line, int64_t position) {
  return (char *)element(&view->starts, &like->starts, line) + position * view->step;
}

/* ---- The twelve kernels. Arguments arrive checked, and outputs allocated, all with their strides;
 * tenon/ops.h lists them. A family's kernel finds its member in ctx->user_data. ---- */

// clang-format off
enum {
  NEGATIVE, ABS, FLOOR, SQRT, EXP, EXPM1, LOG, LOG1P, SIN, COS, TANH, ERF, NOT,
  ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, POW, MAXIMUM, MINIMUM, AND, OR, XOR, LEFT, RIGHT,
  EQUAL, LESS, FULL, ARANGE
};
// clang-format on

#define KERNEL(name)                                                                               \
  static tenon_status name(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out)
#define MEMBER ((int)(intptr_t)ctx->user_data)

static number converted(number x, tenon_dtype from, tenon_dtype to) {
  if (from != TENON_FLOAT32) {
    return to == TENON_FLOAT32 ? real((float)x.whole) : x;
  }
  const int64_t most = to == TENON_UINT8 ? UINT8_MAX : to == TENON_INT32 ? INT32_MAX : INT64_MAX;
  const int64_t least = to == TENON_UINT8 ? 0 : -most - 1;
  return whole(to == TENON_BOOL          ? x.real != 0
               : isnan(x.real)           ? 0
               : x.real >= (double)most  ? most
               : x.real <= (double)least ? least
                                         : (int64_t)x.real);
}

KERNEL(copy) {
  const tenon_view *x = in[TENON_CAST_X].as.tensor, *to = out[0].as.tensor;
  for (int64_t i = 0; i < to->count; i++) {
    if (x->dtype == to->dtype) {
      memmove(element(to, to, i), element(x, to, i), tenon_dtype_size(x->dtype));
    } else {
      store_to(element(to, to, i), to->dtype,
               converted(load_from(element(x, to, i), x->dtype), x->dtype, to->dtype));
    }
  }
  (void)ctx;
  return TENON_OK;
}

static tenon_status supports_copy(tenon_context *ctx, const tenon_arg *in) {
  const tenon_dtype to = ctx->output_shapes[0]->dtype;
  const bool has_it = to == TENON_BOOL || to == TENON_UINT8 || to == TENON_INT32 ||
                      to == TENON_INT64 || to == TENON_FLOAT32;
  (void)in;
  return has_it ? TENON_OK
                : tenon_fail(ctx, TENON_UNSUPPORTED,
                             "it has only bool, uint8, int32, int64 and float32");
}

KERNEL(fill) {
  const tenon_view *to = out[0].as.tensor;
  for (int64_t i = 0; i < to->count; i++) {
    if (MEMBER == FULL) {
      memcpy(element(to, to, i), in[TENON_FULL_VALUE].as.scalar.as.bytes,
             tenon_dtype_size(to->dtype));
      continue;
    }
    const tenon_scalar *start = &in[TENON_ARANGE_START].as.scalar,
                       *step = &in[TENON_ARANGE_STEP].as.scalar;
    store_to(element(to, to, i), to->dtype,
             is_real(to)
                 ? real(start->as.float64 + (double)i * step->as.float64)
                 : whole((uint64_t)start->as.int64 + (uint64_t)i * (uint64_t)step->as.int64));
  }
  return TENON_OK;
}

KERNEL(unary) {
  static double (*const functions[])(double) = {[ABS] = fabs, floor, sqrt, exp,  expm1, log,
                                                log1p,        sin,   cos,  tanh, erf};
  const tenon_view *x = in[TENON_UNARY_X].as.tensor, *to = out[0].as.tensor;
  for (int64_t i = 0; i < to->count; i++) {
    number value = load_from(element(x, to, i), x->dtype);
    if (is_real(x)) {
      value.real = MEMBER == NEGATIVE ? -value.real : functions[MEMBER](value.real);
    } else if (MEMBER == NOT) {
      value.whole = x->dtype == TENON_BOOL ? !value.whole : ~value.whole;
    } else if (MEMBER == NEGATIVE || value.whole < 0) {
      value = whole(0 - (uint64_t)value.whole);
    }
    store_to(element(to, to, i), to->dtype, value);
  }
  return TENON_OK;
}

static number of_reals(int member, double x, double y) {
  const double rest = member == REMAINDER ? fmod(x, y) : 0;
  switch (member) {
  case ADD: return real(x + y);
  case SUBTRACT: return real(x - y);
  case MULTIPLY: return real(x * y);
  case DIVIDE: return real(x / y);
  case REMAINDER: return real(rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest);
  case POW: return real(pow(x, y));
  case MAXIMUM: return real(x > y || isnan(x) ? x : y);
  case MINIMUM: return real(x < y || isnan(x) ? x : y);
  case EQUAL: return whole(x == y);
  default: return whole(x < y);
  }
}

static uint64_t power(int64_t x, int64_t y) {
  uint64_t result = y >= 0 || x == 1 || x == -1;
  for (uint64_t base = (uint64_t)x, rest = y < 0 ? y & 1 : y; rest; rest >>= 1, base *= base) {
    result *= rest & 1 ? base : 1;
  }
  return result;
}

/* Unsigned arithmetic wraps, as the ops do. */
static number of_integers(int member, int64_t x, int64_t y, int64_t bits) {
  const uint64_t a = (uint64_t)x, b = (uint64_t)y;
  const int64_t rest = member == REMAINDER && y && y != -1 ? x % y : 0;
  switch (member) {
  case ADD: return whole(a + b);
  case SUBTRACT: return whole(a - b);
  case MULTIPLY: return whole(a * b);
  case DIVIDE: return whole(!y ? 0 : y == -1 ? 0 - a : (uint64_t)(x / y));
  case REMAINDER: return whole((uint64_t)(rest && (rest < 0) != (y < 0) ? rest + y : rest));
  case POW: return whole(power(x, y));
  case MAXIMUM: return whole(x > y ? a : b);
  case MINIMUM: return whole(x < y ? a : b);
  case AND: return whole(a & b);
  case OR: return whole(a | b);
  case XOR: return whole(a ^ b);
  case LEFT: return whole(b < (uint64_t)bits ? a << b : 0);
  case RIGHT: return whole((uint64_t)(x >> (b < (uint64_t)bits ? y : 63)));
  case EQUAL: return whole(x == y);
  default: return whole(x < y);
  }
}

static number combined(int member, tenon_dtype dtype, number x, number y) {
  return dtype == TENON_FLOAT32 ? of_reals(member, x.real, y.real)
                                : of_integers(member, x.whole, y.whole, tenon_dtype_bits(dtype));
}

KERNEL(binary) {
  const tenon_view *to = out[0].as.tensor;
  const tenon_dtype dtype = dtype_of(&in[TENON_BINARY_X]);
  for (int64_t i = 0; i < to->count; i++) {
    const number x = load_from(operand(&in[TENON_BINARY_X], to, i), dtype);
    const number y = load_from(operand(&in[TENON_BINARY_Y], to, i), dtype);
    store_to(element(to, to, i), to->dtype, combined(MEMBER, dtype, x, y));
  }
  return TENON_OK;
}

KERNEL(where) {
  const tenon_view *to = out[0].as.tensor;
  for (int64_t i = 0; i < to->count; i++) {
    const bool holds = *(const uint8_t *)operand(&in[TENON_WHERE_CONDITION], to, i);
    memmove(element(to, to, i), operand(&in[holds ? TENON_WHERE_X : TENON_WHERE_Y], to, i),
            tenon_dtype_size(to->dtype));
  }
  (void)ctx;
  return TENON_OK;
}

KERNEL(reduce) {
  const tenon_view *x = in[TENON_REDUCE_X].as.tensor, *to = out[0].as.tensor;
  const tenon_ints axes = in[TENON_REDUCE_AXIS].as.ints;
  /* Two views of x: one steps from result to result, and the other through the terms of one. */
  int64_t kept_shape[TENON_MAX_RANK], terms_shape[TENON_MAX_RANK];
  tenon_view kept = *x, terms = *x;
  kept.shape = kept_shape;
  terms.shape = terms_shape;
  for (int32_t axis = 0, next = 0; axis < x->rank; axis++) {
    const bool is_reduced = next < axes.count && axes.items[next] == axis;
    next += is_reduced;
    kept_shape[axis] = is_reduced ? 1 : x->shape[axis];
    terms_shape[axis] = is_reduced ? x->shape[axis] : 1;
  }
  const int64_t count = x->count / to->count;
  for (int64_t i = 0; i < to->count; i++) {
    const int64_t first = tenon_offset_at(&kept, x->rank, kept_shape, i);
    number total = {MEMBER == MULTIPLY, MEMBER == MULTIPLY};
    for (int64_t k = 0; k < count; k++) {
      const number term =
          load_from(address(x, first + tenon_offset_at(&terms, x->rank, terms_shape, k)), x->dtype);
      total = k || MEMBER == ADD ? combined(MEMBER, x->dtype, total, term) : term;
    }
    store_to(element(to, to, i), to->dtype, total);
  }
  return TENON_OK;
}

static number dot(const void *x, int64_t x_step, const void *y, int64_t y_step, int64_t count,
                  tenon_dtype dtype) {
  number total = {0, 0};
  for (int64_t k = 0; dtype == TENON_FLOAT32 && k < count; k++) {
    total.real += (double)((const float *)x)[k * x_step] * ((const float *)y)[k * y_step];
  }
  const int64_t size = (int64_t)tenon_dtype_size(dtype);
  for (int64_t k = 0; dtype != TENON_FLOAT32 && k < count; k++) {
    const number a = load_from((const char *)x + k * x_step * size, dtype),
                 b = load_from((const char *)y + k * y_step * size, dtype);
    total = combined(ADD, dtype, total, combined(MULTIPLY, dtype, a, b));
  }
  return total;
}

static void *cell(const tenon_matrix *matrix, int64_t start, int64_t row, int64_t column) {
  return address(&matrix->batch, start + row * matrix->row_stride + column * matrix->column_stride);
}

KERNEL(matmul) {
  const tenon_product p = tenon_product_of(
      in[TENON_MATMUL_X].as.tensor, in[TENON_MATMUL_TRANSPOSE_X].as.integer,
      in[TENON_MATMUL_Y].as.tensor, in[TENON_MATMUL_TRANSPOSE_Y].as.integer, out[0].as.tensor);
  const tenon_view *batch = &p.out.batch;
  for (int64_t b = 0; b < batch->count; b++) {
    const int64_t x = tenon_offset_at(&p.x.batch, batch->rank, batch->shape, b);
    const int64_t y = tenon_offset_at(&p.y.batch, batch->rank, batch->shape, b);
    const int64_t to = tenon_offset_at(batch, batch->rank, batch->shape, b);
    for (int64_t column = 0; column < p.n; column++) {
      for (int64_t row = 0; row < p.m; row++) {
        store_to(cell(&p.out, to, row, column), batch->dtype,
                 p.k ? dot(cell(&p.x, x, row, 0), p.x.column_stride, cell(&p.y, y, 0, column),
                           p.y.row_stride, p.k, batch->dtype)
                     : whole(0));
      }
    }
  }
  (void)ctx;
  return TENON_OK;
}

/* Tenon cannot read indices on your device, so the kernel checks them. */
static tenon_status read_index(tenon_context *ctx, const void *from, tenon_dtype dtype,
                               int64_t limit, int64_t *out_index) {
  *out_index = load_from(from, dtype).whole;
  return *out_index >= 0 && *out_index < limit
             ? TENON_OK
             : tenon_fail(ctx, TENON_INVALID_ARGUMENT,
                          "indices holds %lld, but an index must be in [0, %lld)",
                          (long long)*out_index, (long long)limit);
}

KERNEL(gather) {
  const int32_t rank = out[0].as.tensor->rank;
  const int64_t axis = in[TENON_TAKE_ALONG_AXIS_AXIS].as.integer;
  lines from, indices, to;
  find_lines(&from, in[TENON_TAKE_ALONG_AXIS_ARR].as.tensor, rank, axis);
  find_lines(&indices, in[TENON_TAKE_ALONG_AXIS_INDICES].as.tensor, rank, axis);
  find_lines(&to, out[0].as.tensor, rank, axis);
  for (int64_t line = 0; line < to.starts.count; line++) {
    for (int64_t i = 0, index; i < to.extent; i++) {
      if (read_index(ctx, along(&indices, &to, line, i), indices.starts.dtype, from.extent,
                     &index)) {
        return TENON_INVALID_ARGUMENT;
      }
      memcpy(along(&to, &to, line, i), along(&from, &to, line, index),
             tenon_dtype_size(to.starts.dtype));
    }
  }
  return TENON_OK;
}

KERNEL(scatter) {
  const tenon_view *arr = in[TENON_PUT_ALONG_AXIS_ARR].as.tensor, *result = out[0].as.tensor;
  const int64_t axis = in[TENON_PUT_ALONG_AXIS_AXIS].as.integer;
  const tenon_dtype dtype = arr->dtype;
  for (int64_t i = 0; !tenon_is_in_place(result, arr) && i < result->count; i++) {
    memcpy(element(result, result, i), element(arr, result, i), tenon_dtype_size(dtype));
  }
  lines values, indices, to;
  find_lines(&values, in[TENON_PUT_ALONG_AXIS_VALUES].as.tensor, arr->rank, axis);
  find_lines(&indices, in[TENON_PUT_ALONG_AXIS_INDICES].as.tensor, arr->rank, axis);
  find_lines(&to, result, arr->rank, axis);
  for (int64_t line = 0; line < to.starts.count; line++) {
    for (int64_t i = 0, index; i < indices.extent; i++) {
      if (read_index(ctx, along(&indices, &to, line, i), indices.starts.dtype, to.extent, &index)) {
        return TENON_INVALID_ARGUMENT;
      }
      char *place = along(&to, &to, line, index);
      const char *value = along(&values, &to, line, i);
      if (in[TENON_PUT_ALONG_AXIS_REDUCE].as.string.choice == TENON_PUT_ADD) {
        store_to(place, dtype,
                 combined(ADD, dtype, load_from(place, dtype), load_from(value, dtype)));
      } else {
        memcpy(place, value, tenon_dtype_size(dtype));
      }
    }
  }
  return TENON_OK;
}

KERNEL(scan) {
  const tenon_view *x = in[TENON_CUMSUM_X].as.tensor;
  lines from, to;
  find_lines(&from, x, x->rank, in[TENON_CUMSUM_AXIS].as.integer);
  find_lines(&to, out[0].as.tensor, x->rank, in[TENON_CUMSUM_AXIS].as.integer);
  for (int64_t line = 0; line < to.starts.count; line++) {
    number total = {0, 0};
    for (int64_t i = 0; i < to.extent; i++) {
      total = combined(ADD, x->dtype, total, load_from(along(&from, &to, line, i), x->dtype));
      store_to(along(&to, &to, line, i), x->dtype, total);
    }
  }
  (void)ctx;
  return TENON_OK;
}

typedef struct entry {
  number key;
  int64_t position;
  int direction;
} entry;

static int compare(const void *left, const void *right) {
  const entry *a = left, *b = right;
  int order = !!isnan(a->key.real) - !!isnan(b->key.real);
  order += (a->key.real > b->key.real) - (a->key.real < b->key.real);
  order += (a->key.whole > b->key.whole) - (a->key.whole < b->key.whole);
  return order ? order * a->direction : (a->position > b->position) - (a->position < b->position);
}

KERNEL(sort) {
  const tenon_view *x = in[TENON_ARGSORT_X].as.tensor;
  const int64_t axis = in[TENON_ARGSORT_AXIS].as.integer;
  lines from, to, positions;
  find_lines(&from, x, x->rank, axis);
  find_lines(&to, out[0].as.tensor, x->rank, axis);
  find_lines(&positions, out[1].as.tensor, x->rank, axis);
  void *room = NULL;
  const tenon_status status =
      ctx->host->host_scratch(ctx, (uint64_t)to.extent * sizeof(entry), &room);
  entry *entries = room;
  for (int64_t line = 0; status == TENON_OK && line < to.starts.count; line++) {
    for (int64_t i = 0; i < to.extent; i++) {
      entries[i] = (entry){load_from(along(&from, &to, line, i), x->dtype), i,
                           in[TENON_ARGSORT_DESCENDING].as.integer ? -1 : 1};
    }
    qsort(entries, (size_t)to.extent, sizeof *entries, compare);
    for (int64_t i = 0; i < to.extent; i++) {
      memcpy(along(&to, &to, line, i), along(&from, &to, line, entries[i].position),
             tenon_dtype_size(x->dtype));
      store_to(along(&positions, &to, line, i), TENON_INT64, whole((uint64_t)entries[i].position));
    }
  }
  return status;
}

/* Philox4x32-10. */
KERNEL(random_words) {
  const tenon_view *to = out[0].as.tensor;
  const uint64_t seed = (uint64_t)in[TENON_RANDOM_BITS_SEED].as.integer;
  for (int64_t i = 0; i < to->count; i += 4) {
    const uint64_t counter = (uint64_t)in[TENON_RANDOM_BITS_OFFSET].as.integer + (uint64_t)i / 4;
    uint32_t words[] = {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0};
    for (uint32_t round = 0; round < 10; round++) {
      const uint64_t first = UINT64_C(0xD2511F53) * words[0],
                     second = UINT64_C(0xCD9E8D57) * words[2];
      words[0] = (uint32_t)(second >> 32) ^ words[1] ^ ((uint32_t)seed + round * 0x9E3779B9U);
      words[1] = (uint32_t)second;
      words[2] =
          (uint32_t)(first >> 32) ^ words[3] ^ ((uint32_t)(seed >> 32) + round * 0xBB67AE85U);
      words[3] = (uint32_t)first;
    }
    for (int64_t k = 0; k < 4 && i + k < to->count; k++) {
      store_to(element(to, to, i + k), TENON_INT32, whole(words[k]));
    }
  }
  (void)ctx;
  return TENON_OK;
}

/* ---- Registration ---- */

#define INTEGERS "int32,int64"
#define NUMBERS INTEGERS ",float32"
#define ALL "bool," NUMBERS

// clang-format off
static const struct {
  const char *op, *dtypes;
  tenon_kernel_fn run;
  intptr_t member;
} primitives[] = {
    {"cast", ALL ",uint8", copy, 0},
    {"full", ALL ",uint8", fill, FULL},
    {"arange", NUMBERS, fill, ARANGE},
    {"negative", NUMBERS, unary, NEGATIVE},
    {"abs", NUMBERS, unary, ABS},
    {"floor", "float32", unary, FLOOR},
    {"sqrt", "float32", unary, SQRT},
    {"exp", "float32", unary, EXP},
    {"expm1", "float32", unary, EXPM1},
    {"log", "float32", unary, LOG},
    {"log1p", "float32", unary, LOG1P},
    {"sin", "float32", unary, SIN},
    {"cos", "float32", unary, COS},
    {"tanh", "float32", unary, TANH},
    {"erf", "float32", unary, ERF},
    {"bitwise_not", "bool," INTEGERS, unary, NOT},
    {"add", NUMBERS, binary, ADD},
    {"subtract", NUMBERS, binary, SUBTRACT},
    {"multiply", NUMBERS, binary, MULTIPLY},
    {"divide", NUMBERS, binary, DIVIDE},
    {"remainder", NUMBERS, binary, REMAINDER},
    {"pow", NUMBERS, binary, POW},
    {"maximum", ALL, binary, MAXIMUM},
    {"minimum", ALL, binary, MINIMUM},
    {"equal", ALL, binary, EQUAL},
    {"less_than", ALL, binary, LESS},
    {"bitwise_and", "bool," INTEGERS, binary, AND},
    {"bitwise_or", "bool," INTEGERS, binary, OR},
    {"bitwise_xor", "bool," INTEGERS, binary, XOR},
    {"bitwise_left_shift", INTEGERS, binary, LEFT},
    {"bitwise_right_shift", INTEGERS, binary, RIGHT},
    {"where", ALL, where, 0},
    {"sum", NUMBERS, reduce, ADD},
    {"prod", NUMBERS, reduce, MULTIPLY},
    {"max", ALL, reduce, MAXIMUM},
    {"min", ALL, reduce, MINIMUM},
    {"matmul", NUMBERS, matmul, 0},
    {"take_along_axis", ALL, gather, 0},
    {"put_along_axis", ALL, scatter, 0},
    {"cumsum", NUMBERS, scan, 0},
    {"argsort", ALL, sort, 0},
    {"random_bits", "int32", random_words, 0},
};
// clang-format on

/* Runs in every process that finds the plugin, so it only registers: no SDK call belongs here. A
 * registration that fails also fails the load. */
static tenon_status load(tenon_context *ctx) {
  for (size_t i = 0; i < sizeof primitives / sizeof *primitives; i++) {
    const tenon_kernel kernel = {.struct_size = sizeof kernel,
                                 .op = primitives[i].op,
                                 .dtypes = primitives[i].dtypes,
                                 .run = primitives[i].run,
                                 .supports = primitives[i].run == copy ? supports_copy : NULL,
                                 .user_data = (void *)primitives[i].member,
                                 .layout = TENON_LAYOUT_VIEWS};
    ctx->host->add_kernel(ctx, &kernel);
  }
  return TENON_OK;
}

/* ---- The one exported symbol ---- */

const tenon_plugin *tenon_plugin_entry(void) {
  static const tenon_plugin plugin = {
      .struct_size = sizeof plugin,
      .abi_major = TENON_ABI_MAJOR,
      .abi_minor = TENON_ABI_MINOR,
      .name = "starter",
      .vendor = "Example vendor",
      .version = "0.1.0",
      .device_class = TENON_CLASS_CUSTOM,
      .driver = &driver,
      .load = load,
  };
  return &plugin;
}
