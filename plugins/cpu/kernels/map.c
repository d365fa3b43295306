#include "map.h"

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

static int64_t cut_to_row(const map_operand *operand, int64_t first, int64_t count) {
  const strided *axes = &operand->axes;
  if (axes->rank == 1 || last_extent(axes) < LONG_ROW) {
    return count;
  }
  return min64(count, run_from(axes, first));
}

static void write_out(const map_operand *output, sink *stream, int64_t first, int64_t count,
                      const void *from) {
  if (!stream->streams) {
    write_block(&output->axes, output->data, first, count, output->as, from);
    return;
  }
  block stored;
  if (output->as != output->axes.dtype) {
    convert(&stored, output->axes.dtype, from, output->as, count);
    from = &stored;
  }
  sink_copy(stream, from, count * output->axes.size);
}

static void map_blocks(const void *argument, int64_t begin, int64_t end) {
  const map_job *job = argument;
  block buffers[MOST_INPUTS + MOST_OUTPUTS];
  const void *in[MOST_INPUTS] = {0};
  void *out[MOST_OUTPUTS];
  /* The element that a buffer is already filled with, if any, and how many times. */
  const char *held[MOST_INPUTS] = {0};
  int64_t held_count[MOST_INPUTS] = {0};
  begin *= BLOCK;
  end = min64(end * BLOCK, job->count);
  ASSUME(job->input_count > 0);
  sink stream;
  sink_open(&stream, job->outputs[0].data + offset_of(&job->outputs[0].axes, begin), job->streams);
  for (int64_t first = begin, count; first < end; first += count) {
    count = cut_to_row(&job->outputs[0], first, min64(job->step, end - first));
    for (int i = 0; i < job->input_count; i++) {
      count = cut_to_row(&job->inputs[i], first, count);
    }
    count = count > LONG_ROW ? count & -GROUP : count;
    for (int i = 0; i < job->input_count; i++) {
      const map_operand *input = &job->inputs[i];
      const char *repeated = repeated_in(input, first, count);
      if (!repeated || repeated != held[i] || count > held_count[i]) {
        held[i] = repeated;
        held_count[i] = count;
        in[i] = read_block(&input->axes, input->data, first, count, input->as, &buffers[i]);
      }
      if (job->step < BLOCK && is_dense(&input->axes)) {
        prefetch(input->data, (first + BLOCK) * input->axes.size, count * input->axes.size);
      }
    }
    if (!job->loop) {
      write_out(&job->outputs[0], &stream, first, count, in[0]);
      continue;
    }
    for (int i = 0; i < job->output_count; i++) {
      const map_operand *output = &job->outputs[i];
      out[i] = block_in_place(&output->axes, output->data, first, count, output->as);
      out[i] = out[i] && !job->streams ? out[i] : &buffers[MOST_INPUTS + i];
    }
    job->loop(out, in, job->settings, count);
    for (int i = 0; i < job->output_count; i++) {
      const map_operand *output = &job->outputs[i];
      if (out[i] == &buffers[MOST_INPUTS + i]) {
        write_out(output, &stream, first, count, out[i]);
      }
    }
  }
  sink_close(&stream);
}

/* An element that is gathered or converted costs about as much again as one that is moved. */
static int64_t cost_of(const map_operand *operand) {
  const strided *axes = &operand->axes;
  const int64_t converting = operand->as == axes->dtype ? 0 : 4;
  return is_constant(operand) ? 0 : converting + (last_step(axes) > axes->size ? 16 : axes->size);
}

void map_run(cpu_device *device, map_job *job, int64_t work) {
  const map_operand *output = &job->outputs[0];
  int64_t moved = job->output_count * cost_of(output);
  bool is_in_place = false;
  for (int i = 0; i < job->input_count; i++) {
    moved += cost_of(&job->inputs[i]);
    is_in_place |= job->inputs[i].data == output->data;
  }
  const bool is_large = should_stream(device, times(job->count, moved));
  /* In short steps, the reads of memory overlap the arithmetic and the writes. */
  job->step = !is_large ? BLOCK : work < 16 ? BLOCK / 4 : BLOCK / 2;
  job->streams = is_large && job->output_count == 1 && is_dense(&output->axes) && !is_in_place;
  work += moved;
  cpu_threads_run(&device->threads, (uint64_t)job->count * (uint64_t)work,
                  divide_up(job->count, BLOCK), map_blocks, job);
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
