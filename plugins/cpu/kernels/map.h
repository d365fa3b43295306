/* Runs a loop over operands of one shape, a block at a time, on the device's threads. */
#ifndef TENON_CPU_MAP_H
#define TENON_CPU_MAP_H

#include "strided.h"

#define map_add_input PER_PATH(map_add_input)
#define map_run PER_PATH(map_run)
#define copy_view PER_PATH(copy_view)

enum { MOST_INPUTS = 4, MOST_OUTPUTS = 3 };

/* Works on the groups that hold `count` elements. An output may be exactly an input. */
typedef void map_loop(void *const *out, const void *const *in, const void *settings, int64_t count);

typedef struct {
  strided axes;
  char *data;
  tenon_dtype as; /* the dtype in which the loop sees it */
  bool is_ready;  /* dense, and in that dtype; map_run sets it */
} map_operand;

typedef struct {
  map_loop *loop; /* NULL copies the one input */
  const void *settings;
  int64_t count;
  int input_count, output_count;
  /* map_run sets these. */
  int64_t step; /* elements at a time */
  bool has_long_rows;
  bool is_large;    /* for the cache */
  bool streams;     /* past it */
  bool interleaves; /* as interleave.h says, since it waits for memory and for little else */
  map_operand inputs[MOST_INPUTS], outputs[MOST_OUTPUTS];
} map_job;

INLINE void map_add_output(map_job *job, const tenon_view *view, tenon_dtype as) {
  map_operand *output = &job->outputs[job->output_count++];
  strided_axes(&output->axes, view, ALL_AXES);
  output->data = data_of(view);
  output->as = as;
}

INLINE void map_start(map_job *job, map_loop *loop, const tenon_view *out, tenon_dtype as) {
  job->loop = loop;
  job->settings = NULL;
  job->count = out->count;
  job->input_count = job->output_count = 0;
  map_add_output(job, out, as);
}

/* A tensor or a scalar, which must outlive the job. */
void map_add_input(map_job *job, const tenon_arg *input, tenon_dtype as);
/* `work` is what an element costs beyond its traffic, in bytes that would take as long to move. */
void map_run(cpu_device *device, map_job *job, int64_t work);

/* Casts between two views of one shape. */
void copy_view(cpu_device *device, const tenon_view *to, const tenon_view *from);

#endif
