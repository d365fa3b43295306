/* matmul and linear. */
#include "product.h"
#include "reduce.h"
#include "scratch.h"

typedef struct {
  product product;
  strided batches[BIAS];
} matmul_job;

static void multiply_tiles(const void *argument, char *scratch, int64_t begin, int64_t end) {
  const matmul_job *job = argument;
  for (int64_t item = begin; item < end; item++) {
    int64_t offsets[OPERANDS] = {0};
    for (int i = LEFT; i <= RESULT; i++) {
      offsets[i] = offset_of(&job->batches[i], item / job->product.tiles);
    }
    product_tile(&job->product, offsets, item % job->product.tiles, scratch);
  }
}

/* Whether the rows of all the batch's matrices are evenly spaced. */
static bool stacks(const strided *batch, matrix x, int64_t rows) {
  return batch->rank == 1 && (rows == 1 || batch->steps[0] == rows * x.row_step);
}

/* Products that share their right operand are one with more rows. */
static void merge_batch(matmul_job *job) {
  product *p = &job->product;
  strided *batches = job->batches;
  if (batches[RESULT].count == 1 || batches[RIGHT].rank > 1 || batches[RIGHT].steps[0] ||
      !stacks(&batches[LEFT], p->of[LEFT], p->m) ||
      !stacks(&batches[RESULT], p->of[RESULT], p->m)) {
    return;
  }
  if (p->m == 1) {
    p->of[LEFT].row_step = batches[LEFT].steps[0];
    p->of[RESULT].row_step = batches[RESULT].steps[0];
  }
  p->m *= batches[RESULT].count;
  batches[RESULT].count = 1;
}

static tenon_status run(tenon_context *ctx, matmul_job *job) {
  const cpu_device *device = ctx->plugin_state;
  const int64_t count = job->batches[RESULT].count,
                work = times(count, product_work(&job->product));
  product_plan(&job->product, count, cpu_threads_for(&device->threads, work));
  return run_with_scratch(ctx, work, count * job->product.tiles, PRODUCT_SCRATCH, multiply_tiles,
                          job);
}

/* One row times a matrix of short rows. Threads that shared its columns would read runs too short
 * to be prefetched, so each takes a part of k, and the parts and the bias are then summed. */
enum { PARTS = 4, SHORT_ROW = 8192, LEAST_PART = 64 };

static bool suits_parts(const matmul_job *job) {
  const product *p = &job->product;
  const matrix b = p->of[RIGHT];
  return job->batches[RESULT].count == 1 && p->m == 1 && p->n >= GROUP && has_dense_rows(b) &&
         (b.dtype == TENON_FLOAT32 || b.dtype == TENON_FLOAT64) &&
         p->n * b.column_step <= SHORT_ROW && p->k % PARTS == 0 && p->k >= PARTS * LEAST_PART;
}

static tenon_status run_in_parts(tenon_context *ctx, matmul_job *job) {
  product *p = &job->product;
  const matrix result = p->of[RESULT], bias = p->of[BIAS];
  const int64_t size = p->of[RIGHT].column_step;
  char *parts = NULL;
  TRY(take_scratch(ctx, (PARTS + 1) * p->n * size, &parts));
  p->k /= PARTS;
  p->of[RESULT] = matrix_of(parts, result.dtype, p->n, 1);
  p->of[BIAS] = (matrix){0};
  if (bias.data) {
    copy_matrix(matrix_from(p->of[RESULT], PARTS, 0), bias, 1, p->n);
  }
  strided_line(&job->batches[LEFT], result.dtype, PARTS, p->k * p->of[LEFT].column_step / size);
  strided_line(&job->batches[RIGHT], result.dtype, PARTS, p->k * p->of[RIGHT].row_step / size);
  strided_line(&job->batches[RESULT], result.dtype, PARTS, p->n);
  reduction sum = {FOLD_ADD, parts, .to = result.data};
  strided_line(&sum.kept, result.dtype, p->n, 1);
  strided_line(&sum.terms, result.dtype, PARTS + (bias.data != NULL), p->n);
  strided_line(&sum.results, result.dtype, p->n, result.column_step / size);
  TRY(run(ctx, job));
  return reduce_axes(ctx, &sum);
}

static tenon_status multiply(tenon_context *ctx, const tenon_product *what,
                             const tenon_view *bias) {
  const tenon_matrix *const operands[] = {&what->x, &what->y, &what->out};
  const int64_t rows[] = {what->m, what->k, what->m}, columns[] = {what->k, what->n, what->n};
  const tenon_view *batch = &what->out.batch;
  matmul_job job = {{what->m, what->n, what->k}};
  for (int i = LEFT; i <= RESULT; i++) {
    /* An axis of one element counts as dense, and the strides of an empty view may be anything. */
    const tenon_matrix *x = operands[i];
    const bool is_empty = !rows[i] || !columns[i];
    job.product.of[i] = matrix_of(is_empty ? NULL : data_of(&x->batch), batch->dtype,
                                  is_empty || rows[i] == 1 ? 1 : x->row_stride,
                                  is_empty || columns[i] == 1 ? 1 : x->column_stride);
    strided_start(&job.batches[i], batch->dtype);
    for (int32_t axis = 0; axis < batch->rank; axis++) {
      strided_add_axis(&job.batches[i], batch->shape[axis],
                       is_empty ? 0 : tenon_stride_along(&x->batch, batch->rank, axis));
    }
  }
  if (bias) {
    job.product.of[BIAS] = matrix_of(data_of(bias), bias->dtype, 0, tenon_stride_along(bias, 1, 0));
  }
  merge_batch(&job);
  return suits_parts(&job) ? run_in_parts(ctx, &job) : run(ctx, &job);
}

KERNEL(matmul) {
  const tenon_product what = tenon_product_of(
      in[TENON_MATMUL_X].as.tensor, in[TENON_MATMUL_TRANSPOSE_X].as.integer,
      in[TENON_MATMUL_Y].as.tensor, in[TENON_MATMUL_TRANSPOSE_Y].as.integer, out[0].as.tensor);
  return multiply(ctx, &what, NULL);
}

KERNEL(linear) {
  const tenon_product what =
      tenon_product_of(in[TENON_LINEAR_X].as.tensor, 0, in[TENON_LINEAR_WEIGHT].as.tensor,
                       in[TENON_LINEAR_TRANSPOSE_WEIGHT].as.integer, out[0].as.tensor);
  return multiply(ctx, &what, optional(&in[TENON_LINEAR_BIAS]));
}

KERNELS(matmul, {.op = "matmul", REALS, matmul, VIEWS},
        {.op = "linear", TENON_FLOATS, linear, VIEWS});
