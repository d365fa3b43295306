/* The reductions, argmax and argmin. Many terms are folded in pieces of a fixed size,
 * and then the pieces are, which shares the work among threads and keeps a sum's error small. */
#include "reduce.h"

#include <stdlib.h>

#include "scratch.h"

enum { ROW_PIECE = 32 * BLOCK, COLUMN_PIECE = 256 };

typedef struct {
  reduction of;
  tenon_dtype as;
  int64_t size;   /* of `as` */
  char *partials; /* [results, pieces] by rows, [pieces, results] by columns; or NULL */
  int64_t pieces;
} reduce_job;

static void deliver(const reduce_job *job, int64_t first, int64_t count, void *totals) {
  if (job->of.averages && job->as == TENON_FLOAT32) {
    const f32 divisor = (f32)job->of.divisor;
    EACH_IN_GROUPS(count) { ((f32 *)totals)[AT] /= divisor; }
  } else if (job->of.averages) {
    const f64 divisor = (f64)job->of.divisor;
    EACH_IN_GROUPS(count) { ((f64 *)totals)[AT] /= divisor; }
  }
  write_block(&job->of.results, job->of.to, first, count, job->as, totals);
}

/* As read_block, of the terms that are to be folded. */
static const void *read_terms(const reduce_job *job, const strided *axes, const char *data,
                              int64_t first, int64_t count, block *buffer) {
  const void *terms = read_block(axes, data, first, count, job->as, buffer);
  if (!job->of.squares) {
    return terms;
  }
  map_loop *multiply = fold_loop(FOLD_MULTIPLY, compute_type_of(job->as));
  prefetch_far(terms, 4 * READ_AHEAD, count * job->size);
  multiply((void *[]){buffer}, (const void *[]){terms, terms}, NULL, count);
  return buffer;
}

static void fold_piece(const reduce_job *job, char *total, const char *row, int64_t first) {
  const strided *terms = &job->of.terms;
  const compute_type type = compute_type_of(job->as);
  const int64_t count = min64(ROW_PIECE, terms->count - first);
  if (is_ready(terms, job->as) && !job->of.squares) {
    fold_run(job->of.how, type, total, row + first * job->size, count);
    return;
  }
  block buffer;
  _Alignas(LINE) char totals[ROW_PIECE / BLOCK * sizeof(f64)];
  for (int64_t done = 0; done < count; done += BLOCK) {
    const int64_t length = min64(BLOCK, count - done);
    fold_run(job->of.how, type, totals + done / BLOCK * job->size,
             read_terms(job, terms, row, first + done, length, &buffer), length);
  }
  fold_run(job->of.how, type, total, totals, divide_up(count, BLOCK));
}

/* An item is a piece of one result's terms. */
static void fold_rows(const void *argument, int64_t begin, int64_t end) {
  const reduce_job *job = argument;
  const reduction *of = &job->of;
  for (int64_t item = begin; job->partials && item < end; item++) {
    fold_piece(job, job->partials + item * job->size,
               of->from + offset_of(&of->kept, item / job->pieces), item % job->pieces * ROW_PIECE);
  }
  for (int64_t first = begin; !job->partials && first < end; first += BLOCK) {
    const int64_t count = min64(BLOCK, end - first);
    block totals;
    memset(&totals, 0, (size_t)(whole_groups(count) * job->size));
    for (int64_t i = 0; i < count; i++) {
      fold_piece(job, totals.bytes + i * job->size, of->from + offset_of(&of->kept, first + i), 0);
    }
    deliver(job, first, count, &totals);
  }
}

/* An item is a piece of the terms of a block of results. */
static void fold_columns(const void *argument, int64_t begin, int64_t end) {
  const reduce_job *job = argument;
  const reduction *of = &job->of;
  const int64_t blocks = divide_up(of->kept.count, BLOCK);
  map_loop *loop = fold_loop(of->how, compute_type_of(job->as));
  for (int64_t item = begin; item < end; item++) {
    const int64_t piece = item / blocks, first = item % blocks * BLOCK;
    const int64_t count = min64(BLOCK, of->kept.count - first);
    const size_t bytes = (size_t)(whole_groups(count) * job->size);
    const int64_t rows = min64(COLUMN_PIECE, of->terms.count - piece * COLUMN_PIECE);
    block totals, buffers[4];
    const void *runs[4];
    memset(&totals, 0, bytes);
    /* The first few go one at a time, and leave a multiple of four. */
    for (int64_t k = 0, single = (rows - 1) % 4 + 1; k < rows; k++) {
      const char *row = of->from + offset_of(&of->terms, piece * COLUMN_PIECE + k);
      if (is_dense(&of->kept) && count < of->kept.count) {
        prefetch_far(row + first * of->kept.size, 4 * last_step(&of->terms), count * of->kept.size);
      }
      runs[k % 4] = read_terms(job, &of->kept, row, first, count, &buffers[k % 4]);
      if (k == 0 && of->how != FOLD_ADD) {
        memcpy(&totals, runs[0], bytes);
      } else if (k < single) {
        loop((void *[]){&totals}, (const void *[]){&totals, runs[k]}, NULL, count);
      } else if ((rows - k) % 4 == 1) {
        fold_four(of->how, compute_type_of(job->as), &totals, runs, count);
      }
    }
    if (job->partials) {
      copy_bytes(job->partials + (piece * of->kept.count + first) * job->size, totals.bytes,
                 count * job->size);
    } else {
      deliver(job, first, count, &totals);
    }
  }
}

/* Whether neighbouring results make better vectors than neighbouring terms. */
static bool suits_columns(const reduction *of) {
  return of->terms.count && of->kept.count >= GROUP &&
         (last_extent(&of->terms) < GROUP / 2 ||
          (last_extent(&of->kept) >= GROUP / 2 &&
           llabs(last_step(&of->kept)) < llabs(last_step(&of->terms))));
}

tenon_status reduce_axes(tenon_context *ctx, const reduction *what) {
  cpu_device *device = ctx->plugin_state;
  reduce_job job = {*what, compute_dtype_of(what->terms.dtype)};
  job.size = (int64_t)tenon_dtype_size(job.as);
  const int64_t results = what->kept.count;
  do {
    const bool by_columns = suits_columns(&job.of);
    job.pieces = max64(1, divide_up(job.of.terms.count, by_columns ? COLUMN_PIECE : ROW_PIECE));
    job.partials = NULL;
    if (job.pieces > 1) {
      TRY(take_scratch(ctx, times(results * job.pieces, job.size), &job.partials));
    }
    cpu_threads_run(&device->threads, times(results * job.of.terms.count, 2 * job.size),
                    job.pieces * (by_columns ? divide_up(results, BLOCK) : results),
                    by_columns ? fold_columns : fold_rows, &job);
    job.of.from = job.partials;
    job.of.squares = false;
    strided_line(&job.of.kept, job.as, results, by_columns ? 1 : job.pieces);
    strided_line(&job.of.terms, job.as, job.pieces, by_columns ? results : 1);
  } while (job.partials);
  return TENON_OK;
}

/* The order of the terms is free, so take them as they lie in memory. */
static void take_terms(strided *terms, const tenon_view *x, uint32_t axes) {
  strided_start(terms, x->dtype);
  while (axes) {
    int widest = __builtin_ctz(axes);
    for (int axis = widest + 1; axis < x->rank; axis++) {
      const bool is_wider = llabs(tenon_stride_along(x, x->rank, axis)) >
                            llabs(tenon_stride_along(x, x->rank, widest));
      widest = axes >> axis & 1 && is_wider ? axis : widest;
    }
    strided_add_axis(terms, x->shape[widest], x->strides[widest]);
    ASSUME(widest >= 0 && widest < TENON_MAX_RANK);
    axes &= ~(1U << widest);
  }
}

static void take_as_reals(strided *axes, int64_t parts) {
  axes->dtype = axes->dtype == TENON_COMPLEX64 ? TENON_FLOAT32 : TENON_FLOAT64;
  axes->size /= 2;
  strided_add_axis(axes, parts, 1);
}

static tenon_status reduce(tenon_context *ctx, const tenon_arg *in, const tenon_view *to,
                           reduction of) {
  const tenon_view *x = in[TENON_REDUCE_X].as.tensor;
  const tenon_ints list = in[TENON_REDUCE_AXIS].as.ints;
  uint32_t axes = 0;
  for (int64_t i = 0; i < list.count; i++) {
    axes |= 1U << list.items[i];
  }
  of.from = x->count ? data_of(x) : "";
  of.to = data_of(to);
  of.divisor = x->count / to->count;
  strided_axes(&of.results, to, ALL_AXES);
  if (x->count) {
    strided_axes(&of.kept, x, ~axes);
    take_terms(&of.terms, x, axes);
  } else {
    strided_line(&of.kept, x->dtype, to->count, 0);
    strided_line(&of.terms, x->dtype, 0, 1);
  }
  /* The parts of a complex sum are two results. */
  if (parts_of(x->dtype) == 2) {
    take_as_reals(&of.kept, 2);
    take_as_reals(&of.results, 2);
    take_as_reals(&of.terms, 1);
  }
  return reduce_axes(ctx, &of);
}

#define REDUCTION(name, ...)                                                                       \
  KERNEL(name) { return reduce(ctx, in, out[0].as.tensor, (reduction){__VA_ARGS__}); }
REDUCTION(sum, FOLD_ADD)
REDUCTION(sum_of_squares, FOLD_ADD, .squares = true)
REDUCTION(mean, FOLD_ADD, .averages = true)
REDUCTION(prod, FOLD_MULTIPLY)
REDUCTION(max, FOLD_MAXIMUM)
REDUCTION(min, FOLD_MINIMUM)

/* A block is searched only if its extreme beats that of all before it. */
static void find_in_rows(const void *argument, int64_t begin, int64_t end) {
  const reduction *of = argument;
  const tenon_dtype as = compute_dtype_of(of->terms.dtype);
  const compute_type type = compute_type_of(as);
  const int64_t size = (int64_t)tenon_dtype_size(as);
  for (int64_t row = begin; row < end; row++) {
    const char *from = of->from + offset_of(&of->kept, row);
    int64_t *place = (int64_t *)(of->to + offset_of(&of->results, row));
    _Alignas(f64) char rivals[2 * sizeof(f64)] = {0};
    block buffer;
    for (int64_t first = 0; first < of->terms.count; first += BLOCK) {
      const int64_t count = min64(BLOCK, of->terms.count - first);
      const char *run = read_block(&of->terms, from, first, count, as, &buffer);
      if (first) {
        fold_run(of->how, type, rivals + size, run, count);
      }
      if (!first || find_extreme(of->how, type, rivals, 2) == 1) {
        const int64_t found = find_extreme(of->how, type, run, count);
        memcpy(rivals, run + found * size, (size_t)size);
        *place = first + found;
      }
    }
  }
}

static tenon_status find(tenon_context *ctx, const tenon_arg *in, const tenon_view *to, fold how) {
  cpu_device *device = ctx->plugin_state;
  const tenon_view *x = in[TENON_POSITION_X].as.tensor;
  const uint32_t axis = 1U << in[TENON_POSITION_AXIS].as.integer;
  reduction of = {how, data_of(x), .to = data_of(to)};
  strided_axes(&of.kept, x, ~axis);
  strided_axes(&of.terms, x, axis);
  strided_axes(&of.results, to, ALL_AXES);
  cpu_threads_run(&device->threads, times(x->count, 16), to->count, find_in_rows, &of);
  return TENON_OK;
}

KERNEL(argmax) { return find(ctx, in, out[0].as.tensor, FOLD_MAXIMUM); }
KERNEL(argmin) { return find(ctx, in, out[0].as.tensor, FOLD_MINIMUM); }

KERNELS(reduce, {.op = "sum", TENON_NUMBERS, sum, VIEWS}, {.op = "mean", TENON_FLOATS, mean, VIEWS},
        {.op = "sum_of_squares", TENON_FLOATS, sum_of_squares, VIEWS},
        {.op = "prod", REALS, prod, VIEWS}, {.op = "max", ORDERED, max, VIEWS},
        {.op = "min", ORDERED, min, VIEWS}, {.op = "argmax", ORDERED, argmax, VIEWS},
        {.op = "argmin", ORDERED, argmin, VIEWS});
