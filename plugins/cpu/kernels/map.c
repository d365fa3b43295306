#include "map.h"

#include "interleave.h"
#include "matrix.h"
#include "scratch.h"

/* A block ends with a row of this length or more, which can then be used in place. */
enum { LONG_ROW = 4 * GROUP };

void map_add_input(map_job *job, const tenon_arg *input, tenon_dtype as) {
  map_operand *operand = &job->inputs[job->input_count++];
  operand->as = as;
  if (input->kind == TENON_KIND_SCALAR) {
    strided_line(&operand->axes, input->as.scalar.dtype, job->count, 0);
    operand->data = (char *)input->as.scalar.as.bytes;
  } else {
    strided_axes(&operand->axes, input->as.tensor, ALL_AXES);
    operand->data = data_of(input->as.tensor);
  }
}

static bool is_constant(const map_operand *operand) {
  return operand->axes.rank == 1 && !operand->axes.steps[0];
}

/* The one element that a block repeats, or NULL. */
static const char *repeated_in(const map_operand *operand, int64_t first, int64_t count) {
  const strided *axes = &operand->axes;
  return last_step(axes) || run_from(axes, first) < count ? NULL
                                                          : operand->data + offset_of(axes, first);
}

static bool has_long_rows(const map_operand *operand) {
  return operand->axes.rank > 1 && last_extent(&operand->axes) >= LONG_ROW;
}

static int64_t cut_to_row(const map_operand *operand, int64_t first, int64_t count) {
  return has_long_rows(operand) ? min64(count, run_from(&operand->axes, first)) : count;
}

/* What one thread keeps from step to step. */
typedef struct {
  block buffers[MOST_INPUTS], results[MOST_OUTPUTS];
  const void *in[MOST_INPUTS];
  /* The element that a buffer is already filled with, if any, and how many times. */
  struct {
    const char *element;
    int64_t count;
  } held[MOST_INPUTS];
  sink stream;
} map_state;

INLINE void read_in(const map_job *job, map_state *own, int i, int64_t first, int64_t count) {
  const map_operand *input = &job->inputs[i];
  const int64_t size = input->axes.size;
  if (job->is_large && is_dense(&input->axes)) {
    prefetch(input->data, first * size + 2 * READ_AHEAD, count * size);
  }
  if (input->is_ready && count % GROUP == 0) {
    own->in[i] = input->data + first * size;
    return;
  }
  const char *repeated = repeated_in(input, first, count);
  if (!repeated || repeated != own->held[i].element || count > own->held[i].count) {
    own->held[i].element = repeated;
    own->held[i].count = count;
    own->in[i] = read_block(&input->axes, input->data, first, count, input->as, &own->buffers[i]);
  }
}

INLINE void write_out(const map_operand *output, sink *stream, int64_t first, int64_t count,
                      const void *from) {
  if (!stream->streams) {
    write_block(&output->axes, output->data, first, count, output->as, from);
    return;
  }
  block stored;
  if (!output->is_ready) {
    convert(&stored, output->axes.dtype, from, output->as, count);
    from = &stored;
  }
  sink_copy(stream, from, count * output->axes.size);
}

/* Takes up to `count` elements, and returns how many. */
INLINE int64_t map_step(const map_job *job, map_state *own, int64_t first, int64_t count) {
  if (job->has_long_rows) {
    count = cut_to_row(&job->outputs[0], first, count);
    for (int i = 0; i < job->input_count; i++) {
      count = cut_to_row(&job->inputs[i], first, count);
    }
  }
  count = count > LONG_ROW ? count & -GROUP : count;
  for (int i = 0; i < job->input_count; i++) {
    read_in(job, own, i, first, count);
  }
  if (!job->loop) {
    write_out(&job->outputs[0], &own->stream, first, count, own->in[0]);
    return count;
  }
  void *out[MOST_OUTPUTS];
  for (int i = 0; i < job->output_count; i++) {
    const map_operand *output = &job->outputs[i];
    out[i] =
        job->streams ? NULL : block_in_place(&output->axes, output->data, first, count, output->as);
    out[i] = out[i] ? out[i] : &own->results[i];
  }
  job->loop(out, own->in, job->settings, count);
  for (int i = 0; i < job->output_count; i++) {
    if (out[i] == &own->results[i]) {
      write_out(&job->outputs[i], &own->stream, first, count, out[i]);
    }
  }
  return count;
}

/* An item is `step` elements. */
static void map_items(const void *argument, int64_t begin, int64_t end) {
  const map_job *job = argument;
  const map_operand *output = &job->outputs[0];
  map_state own;
  memset(own.in, 0, sizeof own.in);
  memset(own.held, 0, sizeof own.held);
  sink_open(&own.stream, NULL, job->streams);
  ASSUME(job->input_count > 0);
  for (int64_t turn = 0; turn < end - begin; turn++) {
    int64_t first =
        (begin + (job->interleaves ? item_in_turn(turn, end - begin) : turn)) * job->step;
    const int64_t last = min64(first + job->step, job->count);
    if (job->streams) {
      sink_seek(&own.stream, output->data + first * output->axes.size);
    }
    while (first < last) {
      first += map_step(job, &own, first, last - first);
    }
  }
  sink_close(&own.stream);
}

/* An element that is gathered or converted costs about as much again as one that is moved. */
static int64_t cost_of(const map_operand *operand) {
  const strided *axes = &operand->axes;
  const int64_t converting = operand->as == axes->dtype ? 0 : 4;
  return is_constant(operand) ? 0 : converting + (last_step(axes) > axes->size ? 16 : axes->size);
}

void map_run(cpu_device *device, map_job *job, int64_t work) {
  map_operand *output = &job->outputs[0];
  int64_t moved = job->output_count * cost_of(output);
  bool is_in_place = false;
  output->is_ready = is_ready(&output->axes, output->as);
  job->has_long_rows = has_long_rows(output);
  for (int i = 0; i < job->input_count; i++) {
    map_operand *input = &job->inputs[i];
    input->is_ready = is_ready(&input->axes, input->as);
    job->has_long_rows |= has_long_rows(input);
    moved += cost_of(input);
    is_in_place |= input->data == output->data;
  }
  job->is_large = should_stream(device, times(job->count, moved));
  job->interleaves = job->is_large && work < 16 && !job->has_long_rows;
  /* In short steps, the reads of memory overlap the arithmetic and the writes. */
  job->step = job->interleaves ? BLOCK / 4 : job->is_large ? BLOCK / 2 : BLOCK;
  job->streams = job->is_large && job->output_count == 1 && is_dense(&output->axes) && !is_in_place;
  work += moved;
  cpu_threads_run(&device->threads, (uint64_t)job->count * (uint64_t)work,
                  divide_up(job->count, job->step), map_items, job);
}

/* A copy whose two views are dense along different axes. An item is a square of one matrix. */
enum { SQUARE = 64 };
typedef struct {
  matrix to, from;
  strided to_batch, from_batch;
  int64_t rows, columns;
} transposition;

static void transpose_squares(const void *argument, int64_t begin, int64_t end) {
  const transposition *job = argument;
  const int64_t down = divide_up(job->rows, SQUARE), across = divide_up(job->columns, SQUARE);
  for (int64_t item = begin; item < end; item++) {
    const int64_t row = item / across % down * SQUARE, column = item % across * SQUARE;
    matrix to = matrix_from(job->to, row, column), from = matrix_from(job->from, row, column);
    to.data += offset_of(&job->to_batch, item / across / down);
    from.data += offset_of(&job->from_batch, item / across / down);
    copy_matrix(to, from, min64(SQUARE, job->rows - row), min64(SQUARE, job->columns - column));
  }
}

/* An axis with stride 1 that is long enough for squares, or -1. */
static int32_t dense_axis(const tenon_view *view) {
  int32_t axis = view->rank - 1;
  while (axis >= 0 && (view->strides[axis] != 1 || view->shape[axis] < GROUP)) {
    axis--;
  }
  return axis;
}

static bool copy_by_squares(cpu_device *device, const tenon_view *to, const tenon_view *from) {
  const int32_t down = dense_axis(from), across = dense_axis(to);
  if (down < 0 || across < 0 || down == across) {
    return false;
  }
  transposition job = {matrix_of(data_of(to), to->dtype, to->strides[down], 1),
                       matrix_of(data_of(from), from->dtype, 1, from->strides[across]),
                       .rows = to->shape[down], .columns = to->shape[across]};
  strided_axes(&job.to_batch, to, ~(1U << down | 1U << across));
  strided_axes(&job.from_batch, from, ~(1U << down | 1U << across));
  cpu_threads_run(&device->threads, 4 * bytes_of(to),
                  job.to_batch.count * divide_up(job.rows, SQUARE) * divide_up(job.columns, SQUARE),
                  transpose_squares, &job);
  return true;
}

void copy_view(cpu_device *device, const tenon_view *to, const tenon_view *from) {
  map_job job;
  map_start(&job, NULL, to, from->dtype);
  map_add_input(&job, &(tenon_arg){TENON_KIND_TENSOR, .as.tensor = from}, from->dtype);
  const bool same_dtype = to->dtype == from->dtype;
  if (!to->count || (same_dtype && data_of(to) == data_of(from))) {
    return;
  }
  if (same_dtype && is_dense(&job.inputs[0].axes) && is_dense(&job.outputs[0].axes)) {
    copy_on_threads(device, data_of(to), data_of(from), tenon_view_bytes(to));
  } else if (!copy_by_squares(device, to, from)) {
    map_run(device, &job, 0);
  }
}
