#include "rows.h"

#include "reduce.h"

/* Totals are kept for each chunk of lines, and the chunks do not depend on the threads. */
enum { MOST_CHUNKS = 64, LEAST_CHUNK = 16 };
enum { LONGEST_STREAMED = 256 << 10 };

void rows_add(rows_job *job, const tenon_view *view, uint32_t axes, row_role role) {
  if (view) {
    lines_of(&job->operands[job->count].view, view, axes);
  }
  job->operands[job->count++].role = role;
}

static int64_t line_bytes(const rows_job *job, int operand) {
  return times(job->operands[operand].view.along.count, (int64_t)tenon_dtype_size(job->as));
}

static void run_line(const rows_job *job, char *scratch, void **rows, sink *stream, int64_t line) {
  for (int i = 0; i < job->count; i++) {
    const lines *view = &job->operands[i].view;
    char *buffer = scratch + job->operands[i].room;
    if (view->data && job->operands[i].role == ROW_IN) {
      rows[i] = (void *)read_run(&view->along, line_at(view, line), job->as, buffer);
    } else if (job->operands[i].role == ROW_OUT) {
      rows[i] = job->operands[i].streams
                    ? buffer
                    : room_for_run(&view->along, line_at(view, line), job->as, buffer);
    }
  }
  job->loops[job->as == TENON_FLOAT64](rows, job->operands[0].view.along.count, job->setting);
  for (int i = 0; i < job->count; i++) {
    const lines *view = &job->operands[i].view;
    if (job->operands[i].streams) {
      sink_seek(stream, line_at(view, line));
      sink_copy(stream, rows[i], line_bytes(job, i));
    } else if (job->operands[i].role == ROW_OUT && !is_ready(&view->along, job->as)) {
      write_run(&view->along, line_at(view, line), job->as, rows[i]);
    }
  }
}

static void run_chunks(const void *argument, char *scratch, int64_t begin, int64_t end) {
  const rows_job *job = argument;
  void *rows[MOST_ROWS] = {0};
  for (int i = 0; i < job->count; i++) {
    const lines *view = &job->operands[i].view;
    if (view->data && job->operands[i].role == ROW_SHARED) {
      rows[i] =
          (void *)read_run(&view->along, view->data, job->as, scratch + job->operands[i].room);
    }
  }
  sink stream;
  sink_open(&stream, NULL, job->is_large);
  for (int64_t chunk = begin; chunk < end; chunk++) {
    for (int i = 0; i < job->count; i++) {
      if (job->operands[i].partials) {
        rows[i] = job->operands[i].partials + chunk * line_bytes(job, i);
        memset(rows[i], 0, (size_t)line_bytes(job, i));
      }
    }
    for (int64_t line = chunk * job->chunk; line < min64((chunk + 1) * job->chunk, job->line_count);
         line++) {
      run_line(job, scratch, rows, &stream, line);
    }
  }
  sink_close(&stream);
}

static tenon_status add_partials(tenon_context *ctx, const rows_job *job, int operand,
                                 int64_t chunks) {
  const lines *total = &job->operands[operand].view;
  reduction sum = {FOLD_ADD, job->operands[operand].partials, .to = total->data,
                   .results = total->along};
  strided_line(&sum.kept, job->as, total->along.count, 1);
  strided_line(&sum.terms, job->as, chunks, total->along.count);
  return total->along.count ? reduce_axes(ctx, &sum) : TENON_OK;
}

tenon_status rows_run(tenon_context *ctx, rows_job *job, int64_t line_count, int64_t work) {
  job->as = compute_dtype_of(job->operands[0].view.along.dtype);
  job->line_count = line_count;
  job->chunk = job->operands[job->count - 1].role == ROW_TOTAL
                   ? max64(LEAST_CHUNK, divide_up(line_count, MOST_CHUNKS))
                   : 1;
  const int64_t chunks = divide_up(line_count, job->chunk);
  job->is_large = line_bytes(job, 0) <= LONGEST_STREAMED &&
                  should_stream(ctx->plugin_state, times(2 * line_count, line_bytes(job, 0)));
  int64_t bytes = 0;
  for (int i = 0; i < job->count; i++) {
    const lines *view = &job->operands[i].view;
    job->operands[i].room = bytes;
    job->operands[i].streams = job->is_large && job->operands[i].role == ROW_OUT &&
                               is_ready(&view->along, job->as) && line_bytes(job, i) >= 2 * LINE;
    if (job->operands[i].role == ROW_TOTAL) {
      TRY(take_scratch(ctx, times(chunks, line_bytes(job, i)), &job->operands[i].partials));
    } else if (view->data && (!is_ready(&view->along, job->as) || job->operands[i].streams)) {
      bytes += whole_lines(line_bytes(job, i) + GROUP * (int64_t)sizeof(f64));
    }
  }
  TRY(run_with_scratch(ctx, times(line_count, times(line_bytes(job, 0) / 4 + GROUP, work)), chunks,
                       chunks ? bytes : 0, run_chunks, job));
  for (int i = 0; i < job->count; i++) {
    TRY(job->operands[i].partials ? add_partials(ctx, job, i, chunks) : TENON_OK);
  }
  return TENON_OK;
}
