/* A device under measurement, and one workload made ready on it. */
#ifndef TENON_BENCH_TESTBED_H
#define TENON_BENCH_TESTBED_H

#include "ceiling.h"
#include "workloads.h"

typedef struct {
  tenon_runtime *runtime;
  tenon_device *device;
  ceiling *limit;
  float *noise; /* seeded, and drawn as far as `drawn` */
  int64_t drawn;
} testbed;

/* Memory for free(), on huge pages: small ones would take longer to fault in than a workload runs.
 */
void *host_buffer(size_t bytes);

/* NULL for `backend` or `threads` leaves that to the environment. Close it even after a failure. */
bool testbed_open(testbed *s, const char *backend, const char *threads, problem *why);
void testbed_close(testbed *s);
/* The seconds of one 4-element flatten_grad into a supplied output, over `calls` of them. */
bool testbed_time_dispatch(testbed *s, int calls, double *out_seconds, problem *why);

typedef struct {
  testbed *on;
  workload load;
  void *data; /* on the host: the gradient if the op takes one, else x; slices lie end to end */
  int64_t data_count;
  int64_t *indices; /* on the host, for cummax_grad */
  tenon_tensor *x, *index_tensor;
  tenon_tensor *inputs[MOST_SLICES];
  int64_t input_count;
  /* For a primitive, in place of those. */
  const tenon_op *op;
  tenon_value arguments[TENON_MAX_ARGUMENTS];
  size_t argument_count;
  bool lacks_kernel;
  int64_t flops; /* of a product */

  bool only_writes; /* so its ceiling is a fill */
  int64_t bytes;    /* that the op must read and write */
  int64_t output_bytes;
  int repeats; /* calls in one timing, so that a short one lasts long enough */
} job;

typedef struct {
  tenon_tensor *tensors[MOST_SLICES];
  int64_t count;
} results;

/* Close it even after a failure. */
bool job_open(job *j, testbed *on, const workload *load, problem *why);
void job_close(job *j);
/* One whole call as a user makes it, with new outputs and a wait. */
bool job_call(job *j, results *out_results, problem *why);
void results_release(results *r);
/* Compares results with a naive computation of them. */
bool job_check(const job *j, const results *r, problem *why);

/* Both give the seconds of one call. */
bool job_time(job *j, double *out_seconds, problem *why);
bool job_time_ceiling(job *j, int method, double *out_seconds, problem *why);
/* Ends with NULL. */
const char *const *job_ceiling_methods(const job *j);

#endif
