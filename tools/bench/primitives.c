#include "primitives.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "numbers.h"

/* ---- Operands: matrices whose extents are 1, or the workload's rows or columns ---- */

typedef enum { ONE, ROWS, COLUMNS } extent;

typedef struct {
  tenon_dtype dtype;
  extent height, width;
  bool is_turned; /* it lies column by column */
} operand;

static const operand matrix = {TENON_FLOAT32, ROWS, COLUMNS};
static const operand turned = {TENON_FLOAT32, ROWS, COLUMNS, true};
static const operand square = {TENON_FLOAT32, COLUMNS, COLUMNS};
static const operand row = {TENON_FLOAT32, ONE, COLUMNS};
static const operand column = {TENON_FLOAT32, ROWS, ONE};
static const operand scores = {TENON_FLOAT32, ONE, ROWS};
static const operand single = {TENON_FLOAT32, ONE, ONE};
static const operand halves = {TENON_FLOAT16, ROWS, COLUMNS};
static const operand mask = {TENON_BOOL, ROWS, COLUMNS};
static const operand words = {TENON_INT32, ROWS, COLUMNS};
static const operand row_ids = {TENON_INT64, ROWS, ONE};
static const operand column_ids = {TENON_INT64, ROWS, COLUMNS};

enum { MOST_INPUTS = 3, MOST_ATTRIBUTES = 3, MOST_OUTPUTS = 2 };

/* Whether element (r, c) of the results is right. */
typedef bool rule(const job *j, const void *got, int64_t r, int64_t c);

struct primitive {
  const char *name;
  int64_t rows, columns;
  const operand *inputs[MOST_INPUTS];
  const char *attributes[MOST_ATTRIBUTES]; /* after the inputs or, with none, the shape */
  const operand *outputs[MOST_OUTPUTS];
  rule *holds;
};

static int64_t length_of(const job *j, extent e) { return e == ONE ? 1 : j->load.shape[e - ROWS]; }

static int64_t count_of(const job *j, const operand *o) {
  return length_of(j, o->height) * length_of(j, o->width);
}

static int64_t bytes_of(const job *j, const operand *o) {
  return count_of(j, o) * (int64_t)tenon_dtype_size(o->dtype);
}

/* An element of input k, which broadcasts. Floats are multiples of 1/128 from -2 to 2, so that sums
 * are exact in any order. Indices are permutations, so that a scatter writes each place once. */
static double input(const job *j, int k, int64_t r, int64_t c) {
  enum { PRIME = 7919 };
  const operand *o = j->load.primitive->inputs[k];
  r = o->height == ONE ? 0 : r;
  c = o->width == ONE ? 0 : c;
  const uint64_t bits = number_hash((uint64_t)(r << 20 | c << 2 | k)) >> 32;
  switch (o->dtype) {
  case TENON_INT64: return (double)((r + c) * PRIME % length_of(j, o == &row_ids ? ROWS : COLUMNS));
  case TENON_BOOL: return (double)(bits & 1);
  default: return (double)(bits % 513) / 128 - 2;
  }
}

static double output(const job *j, const void *got, int64_t r, int64_t c) {
  const operand *o = j->load.primitive->outputs[0];
  return number_get(got, o->dtype, r * length_of(j, o->width) + c);
}

/* ---- Rules ---- */

#define RULE(name) static bool name(const job *j, const void *got, int64_t r, int64_t c)
#define IN(k) input(j, k, r, c)
#define OUT output(j, got, r, c)

static bool is_near(double got, double exact) { return fabs(got - exact) <= 1e-6 * fabs(exact); }

RULE(is_copy) { return OUT == IN(0); }
RULE(is_truncated) { return OUT == trunc(IN(0)); }
RULE(is_three) { return OUT == 3; }
RULE(is_abs) { return OUT == fabs(IN(0)); }
RULE(is_exp) { return is_near(OUT, exp(IN(0))); }
RULE(is_tanh) { return is_near(OUT, tanh(IN(0))); }
RULE(is_added) { return OUT == IN(0) + IN(1); }
RULE(is_less) { return OUT == (IN(0) < IN(1)); }
RULE(is_chosen) { return OUT == (IN(0) != 0 ? IN(1) : IN(2)); }
RULE(is_row_taken) { return OUT == input(j, 0, (int64_t)IN(1), c); }
RULE(is_taken) { return OUT == input(j, 0, r, (int64_t)IN(1)); }
RULE(is_put) { return output(j, got, r, (int64_t)IN(1)) == IN(2); }
RULE(runs_across) { return OUT == IN(0) + (c ? output(j, got, r, c - 1) : 0); }
RULE(runs_down) { return OUT == IN(0) + (r ? output(j, got, r - 1, c) : 0); }

RULE(is_row_added) {
  const int64_t to = (int64_t)IN(1);
  return output(j, got, to, c) == input(j, 0, to, c) + IN(2);
}

/* Over each axis along which the output has one element. */
static double fold(const job *j, int64_t r, int64_t c, bool is_max) {
  const operand *o = j->load.primitive->outputs[0];
  double total = is_max ? -INFINITY : 0;
  for (int64_t i = r; i < (o->height == ONE ? length_of(j, ROWS) : r + 1); i++) {
    for (int64_t k = c; k < (o->width == ONE ? length_of(j, COLUMNS) : c + 1); k++) {
      total = is_max ? fmax(total, input(j, 0, i, k)) : total + input(j, 0, i, k);
    }
  }
  return total;
}

RULE(is_sum) { return OUT == fold(j, r, c, false); }
RULE(is_max) { return OUT == fold(j, r, c, true); }

/* A sample, with some of each row and of each column. */
RULE(is_product) {
  const int64_t step = length_of(j, j->load.primitive->outputs[0]->height) > 1 ? 31 : 1;
  const bool is_y_transposed = j->arguments[3].as.integer;
  if ((r + c) % step != 0) {
    return true;
  }
  double sum = 0;
  for (int64_t k = 0; k < length_of(j, COLUMNS); k++) {
    sum += input(j, 0, r, k) * (is_y_transposed ? input(j, 1, c, k) : input(j, 1, k, c));
  }
  return OUT == sum;
}

RULE(is_sorted) {
  const int64_t columns = length_of(j, COLUMNS);
  const int64_t *index = (const int64_t *)((const char *)got + bytes_of(j, &matrix));
  index += r * columns + c;
  const double before = c ? output(j, got, r, c - 1) : -INFINITY;
  return *index >= 0 && *index < columns && OUT == input(j, 0, r, *index) &&
         (before < OUT || (before == OUT && index[-1] < *index));
}

/* Philox4x32-10 with a key of 0. */
RULE(is_random) {
  const int64_t i = r * length_of(j, COLUMNS) + c;
  uint32_t x[4] = {(uint32_t)(i / 4)};
  for (uint32_t round = 0; round < 10; round++) {
    const uint64_t a = (uint64_t)x[0] * 0xd2511f53U, b = (uint64_t)x[2] * 0xcd9e8d57U;
    x[0] = (uint32_t)(b >> 32) ^ x[1] ^ round * 0x9e3779b9U;
    x[1] = (uint32_t)b;
    x[2] = (uint32_t)(a >> 32) ^ x[3] ^ round * 0xbb67ae85U;
    x[3] = (uint32_t)a;
  }
  return ((const uint32_t *)got)[i] == x[i % 4];
}

/* ---- Workloads: large enough to hide a launch, and small enough for plain loops ---- */

#define LARGE 4096, 1024

// clang-format off
static const primitive primitives[] = {
  {"copy/cast/int32", LARGE, {&matrix}, {"int32"}, {&words}, is_truncated},
  {"copy/cast/transposed", LARGE, {&turned}, {"float32"}, {&matrix}, is_copy},
  {"fill/full", LARGE, {NULL}, {"3", "float32"}, {&matrix}, is_three},
  {"unary/abs", LARGE, {&matrix}, {NULL}, {&matrix}, is_abs},
  {"unary/exp", LARGE, {&matrix}, {NULL}, {&matrix}, is_exp},
  {"unary/tanh", LARGE, {&matrix}, {NULL}, {&matrix}, is_tanh},
  {"binary/add/dense", LARGE, {&matrix, &matrix}, {NULL}, {&matrix}, is_added},
  {"binary/add/row", LARGE, {&matrix, &row}, {NULL}, {&matrix}, is_added},
  {"binary/add/float16", LARGE, {&halves, &halves}, {NULL}, {&halves}, is_added},
  {"binary/less_than", LARGE, {&matrix, &matrix}, {NULL}, {&mask}, is_less},
  {"where/where", LARGE, {&mask, &matrix, &matrix}, {NULL}, {&matrix}, is_chosen},
  {"reduce/sum/all", LARGE, {&matrix}, {"[]"}, {&single}, is_sum},
  {"reduce/sum/rows", LARGE, {&matrix}, {"1"}, {&column}, is_sum},
  {"reduce/sum/columns", LARGE, {&matrix}, {"0"}, {&row}, is_sum},
  {"reduce/max/rows", LARGE, {&matrix}, {"1"}, {&column}, is_max},
  {"matmul/matmul/plain", 256, 512, {&matrix, &square}, {"0", "0"}, {&matrix}, is_product},
  {"matmul/matmul/transposed", 256, 512, {&matrix, &square}, {"0", "1"}, {&matrix}, is_product},
  {"matmul/matmul/vector", LARGE, {&row, &matrix}, {"0", "1"}, {&scores}, is_product},
  {"gather/take_along_axis/rows", LARGE, {&matrix, &row_ids}, {"0"}, {&matrix}, is_row_taken},
  {"gather/take_along_axis/elements", LARGE, {&matrix, &column_ids}, {"1"}, {&matrix}, is_taken},
  {"scatter/put_along_axis/rows", LARGE, {&matrix, &row_ids, &matrix}, {"0", "add"}, {&matrix},
   is_row_added},
  {"scatter/put_along_axis/elements", LARGE, {&matrix, &column_ids, &matrix}, {"1"}, {&matrix},
   is_put},
  {"scan/cumsum/rows", LARGE, {&matrix}, {"1"}, {&matrix}, runs_across},
  {"scan/cumsum/columns", LARGE, {&matrix}, {"0"}, {&matrix}, runs_down},
  {"sort/argsort", 256, 1024, {&matrix}, {"1"}, {&matrix, &column_ids}, is_sorted},
  {"random/random_bits", LARGE, {NULL}, {"0", "0", "int32"}, {&words}, is_random},
};
// clang-format on

bool primitive_at(size_t index, workload *out_workload) {
  if (index >= sizeof primitives / sizeof *primitives) {
    return false;
  }
  const primitive *p = &primitives[index];
  *out_workload =
      (workload){.op = PRIMITIVE, .primitive = p, .rank = 2, .shape = {p->rows, p->columns}};
  snprintf(out_workload->name, sizeof out_workload->name, "%s", p->name);
  return true;
}

static tenon_status upload(job *j, int k) {
  const operand *o = j->load.primitive->inputs[k];
  const int64_t shape[] = {length_of(j, o->height), length_of(j, o->width)};
  const int64_t strides[] = {o->is_turned ? 1 : shape[1], o->is_turned ? shape[0] : 1};
  for (int64_t r = 0; r < shape[0]; r++) {
    for (int64_t c = 0; c < shape[1]; c++) {
      number_set(j->data, o->dtype, r * strides[0] + c * strides[1], (float)input(j, k, r, c));
    }
  }
  tenon_tensor *dense = NULL;
  tenon_status status = tenon_tensor_create(j->on->device, o->dtype, 2, shape, &dense);
  status = status ? status : tenon_tensor_write(dense, j->data, tenon_tensor_bytes(dense));
  status =
      status ? status : tenon_tensor_view(dense, 0, 2, shape, strides, &j->arguments[k].as.tensor);
  j->arguments[k].kind = status ? TENON_KIND_NONE : TENON_KIND_TENSOR;
  tenon_tensor_release(dense);
  return status;
}

static tenon_status add_attribute(job *j, const char *text) {
  const size_t k = j->argument_count++;
  return tenon_value_parse(tenon_op_schema(j->op)->arguments[k]->kind, text, &j->arguments[k]);
}

bool primitive_open(job *j, problem *why) {
  const primitive *p = j->load.primitive;
  char text[64];
  const char *op_name = strchr(p->name, '/') + 1;
  snprintf(text, sizeof text, "tenon.%.*s", (int)strcspn(op_name, "/"), op_name);
  tenon_status status = tenon_op_find(j->on->runtime, text, &j->op);
  j->bytes = j->output_bytes =
      bytes_of(j, p->outputs[0]) + (p->outputs[1] ? bytes_of(j, p->outputs[1]) : 0);
  j->flops = p->holds == is_product ? 2 * count_of(j, p->outputs[0]) * p->columns : 0;
  j->only_writes = !p->inputs[0];
  for (int k = 0; k < MOST_INPUTS && p->inputs[k] && !status; k++) {
    j->bytes += bytes_of(j, p->inputs[k]);
    free(j->data);
    j->data = host_buffer((size_t)bytes_of(j, p->inputs[k]));
    if (!j->data) {
      return PROBLEM(why, "out of memory");
    }
    status = upload(j, (int)j->argument_count++);
  }
  if (j->only_writes && !status) {
    snprintf(text, sizeof text, "%" PRId64 ",%" PRId64, length_of(j, ROWS), p->columns);
    status = add_attribute(j, text);
  }
  for (int k = 0; k < MOST_ATTRIBUTES && p->attributes[k] && !status; k++) {
    status = add_attribute(j, p->attributes[k]);
  }
  if (status) {
    return PROBLEM(why, "%s", tenon_last_error());
  }
  const operand *key = p->inputs[0] && p->inputs[0] != &mask ? p->inputs[0] : p->outputs[0];
  j->lacks_kernel = !tenon_device_kernel(j->op, j->on->device, key->dtype);
  return true;
}

tenon_status primitive_call(const job *j, results *r) {
  tenon_value outputs[MOST_OUTPUTS] = {{TENON_KIND_NONE}};
  r->count = tenon_op_schema(j->op)->output_count;
  const tenon_status status =
      tenon_call(j->op, j->arguments, j->argument_count, outputs, (size_t)r->count, NULL);
  r->tensors[0] = outputs[0].as.tensor;
  r->tensors[1] = outputs[1].as.tensor;
  return status;
}

int64_t primitive_check(const job *j, const void *got) {
  const primitive *p = j->load.primitive;
  const int64_t height = length_of(j, p->outputs[0]->height);
  const int64_t width = length_of(j, p->outputs[0]->width);
  for (int64_t r = 0; r < height; r++) {
    for (int64_t c = 0; c < width; c++) {
      if (!p->holds(j, got, r, c)) {
        return r * width + c;
      }
    }
  }
  return -1;
}
