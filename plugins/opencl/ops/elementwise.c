/* Everything that runs through map.cl. */
#include <math.h>
#include <string.h>

#include "kernels/formulas.h"
#include "ops.h"
#include "registry.h"
#include "walk.h"

/* The output, and then x, y and z. One with no view is a number. */
typedef struct operand {
  const tenon_view *view;
  tenon_scalar number;
  tenon_dtype dtype;
  /* Of a complex element taken as two real ones: 0 for any other, 1 or 2 for the part. */
  int part;
} operand;

enum { MAP_OPERANDS = 4 };

static operand tensor(const tenon_view *view) { return (operand){view, .dtype = view->dtype}; }

static operand number(tenon_scalar value) {
  return (operand){.dtype = value.dtype, .number = value};
}

static operand tensor_or_number(const tenon_arg *arg) {
  return arg->kind == TENON_KIND_TENSOR ? tensor(arg->as.tensor) : number(arg->as.scalar);
}

static int parts_of(tenon_dtype dtype) { return opencl_is_complex(dtype) ? 2 : 1; }

static operand part_of(operand whole, int part) {
  whole.part = opencl_is_complex(whole.dtype) ? 1 + part : 0;
  whole.dtype = opencl_part_dtype(whole.dtype);
  return whole;
}

static operand bits_of(operand whole, int part) {
  operand bits = part_of(whole, part);
  bits.dtype = opencl_bits_dtype(bits.dtype);
  return bits;
}

static tenon_status map(tenon_context *ctx, opencl_program program, opencl_unit unit, int formula,
                        const operand operands[MAP_OPERANDS]) {
  const tenon_view *views[MAP_OPERANDS];
  tenon_memory buffers[MAP_OPERANDS];
  map_params params = {.formula = formula};
  for (int k = 0; k < MAP_OPERANDS; k++) {
    const operand *next = &operands[k];
    const size_t size = tenon_dtype_size(next->dtype), skipped = next->part == 2 ? size : 0;
    views[k] = next->view;
    buffers[k] = tenon_memory_at(opencl_memory_of(next->view), next->view ? skipped : 0);
    params.operands[k] = (map_operand){next->dtype, .is_number = !next->view};
    memcpy(&params.operands[k].number, next->number.as.bytes + skipped, size);
  }
  params.walk = opencl_walk_over(views[0], views, MAP_OPERANDS);
  for (int k = 0; k < MAP_OPERANDS; k++) {
    for (int64_t axis = 0; operands[k].part && axis < params.walk.rank; axis++) {
      params.walk.axes[axis].strides[k] *= 2;
    }
  }
  opencl_walk_share(ctx, &params.walk);
  return opencl_run(ctx, &(opencl_launch){program, unit, LAUNCH_ARGUMENTS(buffers, params),
                                          .tasks = params.walk.tasks});
}

#define OPERANDS(...)                                                                              \
  (const operand[MAP_OPERANDS]) { __VA_ARGS__ }

/* ---- Bits that only move ---- */

static tenon_status move(tenon_context *ctx, int formula, const operand operands[MAP_OPERANDS]) {
  return map(ctx, PROGRAM_ARITHMETIC, opencl_unit_computing(operands[0].dtype), formula, operands);
}

tenon_status opencl_fill_view(tenon_context *ctx, const tenon_view *to, const tenon_scalar *value) {
  for (int part = 0; part < parts_of(to->dtype); part++) {
    TRY(move(ctx, FORMULA_COPY,
             OPERANDS(bits_of(tensor(to), part), bits_of(number(*value), part))));
  }
  return TENON_OK;
}

KERNEL(where) {
  for (int part = 0; part < parts_of(out->as.tensor->dtype); part++) {
    TRY(move(ctx, FORMULA_SELECT,
             OPERANDS(bits_of(tensor(out->as.tensor), part),
                      tensor(in[TENON_WHERE_CONDITION].as.tensor),
                      bits_of(tensor_or_number(&in[TENON_WHERE_X]), part),
                      bits_of(tensor_or_number(&in[TENON_WHERE_Y]), part))));
  }
  return TENON_OK;
}

/* ---- Conversions ---- */

static tenon_status convert(tenon_context *ctx, const operand operands[MAP_OPERANDS]) {
  return map(ctx, PROGRAM_CAST, UNIT_FLOAT64, FORMULA_COPY, operands);
}

KERNEL(cast) {
  const tenon_view *to = out->as.tensor, *from = in[TENON_CAST_X].as.tensor;
  if (to->dtype == from->dtype) {
    return opencl_copy_strided(ctx, to, from);
  }
  const operand zero = number((tenon_scalar){.dtype = from->dtype});
  if (to->dtype == TENON_BOOL && opencl_is_complex(from->dtype)) {
    return map(ctx, PROGRAM_COMPLEX, opencl_unit_computing(from->dtype), FORMULA_not_equal,
               OPERANDS(tensor(to), tensor(from), zero));
  }
  for (int part = 0; part < parts_of(to->dtype); part++) {
    TRY(convert(ctx, OPERANDS(part_of(tensor(to), part),
                              part_of(part < parts_of(from->dtype) ? tensor(from) : zero, part))));
  }
  return TENON_OK;
}

static tenon_status supports_cast(tenon_context *ctx, const tenon_arg *in) {
  const tenon_dtype from = in[TENON_CAST_X].as.tensor->dtype, to = in[TENON_CAST_DTYPE].as.dtype;
  if (from == to) {
    return TENON_OK;
  }
  TRY(opencl_expect_arithmetic(ctx, from));
  return opencl_expect_arithmetic(ctx, to);
}

/* Whole numbers count exactly as integers, on a device with no doubles too. */
static bool counts_in_integers(const tenon_arg *in) {
  for (int i = TENON_ARANGE_START; i <= TENON_ARANGE_STEP; i++) {
    const tenon_scalar *x = &in[i].as.scalar;
    if (x->dtype == TENON_FLOAT64 &&
        (fabs(x->as.float64) > 0x1p52 ||
         (i != TENON_ARANGE_END && x->as.float64 != floor(x->as.float64)))) {
      return false;
    }
  }
  return true;
}

static operand range_number(const tenon_arg *in, int which) {
  const tenon_scalar x = in[which].as.scalar;
  return number(x.dtype == TENON_FLOAT64 && counts_in_integers(in)
                    ? (tenon_scalar){TENON_INT64, .as.int64 = (int64_t)x.as.float64}
                    : x);
}

KERNEL(arange) {
  tenon_view positions = *out->as.tensor;
  positions.strides = (const int64_t[]){1};
  positions.dtype = POSITIONS;
  return convert(ctx, OPERANDS(tensor(out->as.tensor), tensor(&positions),
                               range_number(in, TENON_ARANGE_START),
                               range_number(in, TENON_ARANGE_STEP)));
}

static tenon_status supports_arange(tenon_context *ctx, const tenon_arg *in) {
  return counts_in_integers(in) ? TENON_OK : opencl_expect_arithmetic(ctx, TENON_FLOAT64);
}

/* ---- Formulas ---- */

/* An attribute is a float64 or a flag, and keeps the precision in which the op computes. */
static operand argument(const tenon_arg *arg, tenon_dtype key) {
  const bool is_flag = arg->kind == TENON_KIND_INT;
  if (!is_flag && (arg->kind == TENON_KIND_TENSOR || arg->as.scalar.dtype == key)) {
    return tensor_or_number(arg);
  }
  return number((tenon_scalar){
      key == TENON_FLOAT64 ? key : TENON_FLOAT32,
      .as.int64 = opencl_real(key, is_flag ? (double)arg->as.integer : arg->as.scalar.as.float64)});
}

static tenon_status evaluate(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out,
                             opencl_program program, int formula, int count) {
  const tenon_dtype key = tensor_or_number(in).dtype;
  operand operands[MAP_OPERANDS] = {tensor(out->as.tensor)};
  for (int i = 0; i < count; i++) {
    operands[1 + i] = argument(&in[i], key);
  }
  return map(ctx, opencl_is_complex(key) ? PROGRAM_COMPLEX : program, opencl_unit_computing(key),
             formula, operands);
}

#define DEFINE(name, program, dtypes, count, formula)                                              \
  KERNEL(run_##name) { return evaluate(ctx, in, out, PROGRAM_##program, FORMULA_##name, count); }
EACH_FORMULA(DEFINE)

#define DTYPES_ALL TENON_BASIC_DTYPES
#define DTYPES_NUMBERS TENON_NUMBERS
#define DTYPES_ORDERED ORDERED
#define DTYPES_REALS REALS
#define DTYPES_FLOATS TENON_FLOATS
#define DTYPES_INTEGERS TENON_INTEGERS
#define DTYPES_BITWISE "bool," TENON_INTEGERS
#define DTYPES_BOOL "bool"
#define ROW(name, program, dtypes, ...)                                                            \
  {.flags = COMPUTES, #name, DTYPES_##dtypes, run_##name, VIEWS},

KERNELS(elementwise, EACH_FORMULA(ROW){.op = "where", ANY_DTYPE, where, VIEWS},
        {.op = "cast", ANY_DTYPE, cast, supports_cast, VIEWS},
        {.flags = COMPUTES, "arange", REALS, arange, supports_arange, VIEWS});
