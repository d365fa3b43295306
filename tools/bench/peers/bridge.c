/* Lets compare.py drive the workloads of `tenon bench` through ctypes, so that the peers get the
 * same inputs and take their turns in the same process. One testbed and one job are open at a time.
 */
#include <inttypes.h>

#include "bench/measure.h"
#include "common/clock.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT const char *bridge_problem(void);
EXPORT const char *bridge_describe(size_t index);
EXPORT const char *bridge_start(const char *threads);
EXPORT void bridge_stop(void);
EXPORT bool bridge_open(size_t index);
EXPORT void bridge_close(void);
EXPORT int64_t bridge_bytes(void);
EXPORT int bridge_repeats(void);
EXPORT void *bridge_input(int k, int64_t *out_bytes);
EXPORT void *bridge_result(int k, int64_t *out_bytes);
EXPORT void bridge_release_results(void);
EXPORT double bridge_time(void);
EXPORT double bridge_time_ceiling(int method);
EXPORT double bridge_time_copy(int method, int bytes);
EXPORT double bridge_dispatch(void);

static testbed current;
static job loaded;
static results checked;
static problem why;

const char *bridge_problem(void) { return why.text; }

/* The workload as JSON, or NULL past the last. */
const char *bridge_describe(size_t index) {
  static char text[512];
  workload w;
  if (!workload_at(index, &w)) {
    return NULL;
  }
  snprintf(text, sizeof text,
           "{\"name\": \"%s\", \"dtype\": \"%s\", \"axis\": %d, \"pad\": %d, \"fill\": %d, "
           "\"rank\": %d, \"shape\": [%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
           "]}",
           w.name, tenon_dtype_name(w.dtype), w.axis, WORKLOAD_PAD, WORKLOAD_FILL, w.rank,
           w.shape[0], w.shape[1], w.shape[2], w.shape[3], w.shape[4]);
  return text;
}

/* Opens the CPU and describes it, or gives NULL. */
const char *bridge_start(const char *threads) {
  static char text[sizeof(tenon_device_info)];
  if (!testbed_open(&current, "cpu", threads, &why)) {
    return NULL;
  }
  const tenon_device_info *info = tenon_device_describe(current.device);
  snprintf(text, sizeof text, "%s (%s)", info->name, info->detail);
  return text;
}

void bridge_stop(void) { testbed_close(&current); }

/* Makes the inputs, and one checked set of results. */
bool bridge_open(size_t index) {
  workload w;
  return workload_at(index, &w) && job_open(&loaded, &current, &w, &why) &&
         job_call(&loaded, &checked, &why) && job_check(&loaded, &checked, &why);
}

void bridge_close(void) {
  results_release(&checked);
  job_close(&loaded);
}

int64_t bridge_bytes(void) { return loaded.bytes; }

int bridge_repeats(void) { return loaded.repeats; }

static void *memory_of(tenon_tensor *tensor, int64_t *out_bytes) {
  void *data = NULL;
  if (!tensor || tenon_tensor_data(tensor, &data) != TENON_OK) {
    return NULL;
  }
  *out_bytes = (int64_t)tenon_tensor_bytes(tensor);
  return data;
}

/* The inputs, then the indices if there are any, then NULL. */
void *bridge_input(int k, int64_t *out_bytes) {
  return memory_of(k < loaded.input_count    ? loaded.inputs[k]
                   : k == loaded.input_count ? loaded.index_tensor
                                             : NULL,
                   out_bytes);
}

void *bridge_result(int k, int64_t *out_bytes) {
  return memory_of(k < checked.count ? checked.tensors[k] : NULL, out_bytes);
}

void bridge_release_results(void) { results_release(&checked); }

/* The timers give seconds, or -1 on failure. */
double bridge_time(void) {
  double seconds = 0;
  return job_time(&loaded, &seconds, &why) ? seconds : -1;
}

/* 0 past the last method. */
double bridge_time_ceiling(int method) {
  double seconds = 0;
  return !job_ceiling_methods(&loaded)[method] || job_time_ceiling(&loaded, method, &seconds, &why)
             ? seconds
             : -1;
}

/* As bridge_time_ceiling, for a copy that reads and writes this many bytes in all. */
double bridge_time_copy(int method, int bytes) {
  ceiling *limit = current.limit;
  if (!limit->copies[method]) {
    return 0;
  }
  const bool is_ready = limit->reserve(limit, (size_t)bytes / 2, &why);
  const double start = tn_seconds();
  return is_ready && limit->run(limit, false, method, (size_t)bytes / 2, &why)
             ? tn_seconds() - start
             : -1;
}

double bridge_dispatch(void) {
  timing dispatch;
  return measure_dispatch(&current, &dispatch, &why) ? dispatch.median : -1;
}
