#include "measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static timing summarise(double *samples, int count) {
  qsort(samples, (size_t)count, sizeof *samples, ascending);
  const double median = (samples[count / 2] + samples[(count - 1) / 2]) / 2;
  return (timing){median, (samples[count - 1 - count / 4] - samples[count / 4]) / median};
}

static int64_t peak_resident_bytes(void) {
  int64_t bytes = -1;
  char line[128];
  FILE *status = fopen("/proc/self/status", "re");
  while (status && fgets(line, sizeof line, status)) {
    if (strncmp(line, "VmHWM:", 6) == 0) {
      bytes = strtoll(line + 6, NULL, 10) * 1024;
    }
  }
  if (status) {
    fclose(status);
  }
  return bytes;
}

/* Lowers the peak to what is resident now and returns that, or -1. */
static int64_t reset_peak(void) {
  FILE *control = fopen("/proc/self/clear_refs", "we");
  if (!control) {
    return -1;
  }
  fputc('5', control);
  return fclose(control) == 0 ? peak_resident_bytes() : -1;
}

static bool check_first_call(job *j, measurement *out, problem *why) {
  tenon_device_trim(j->on->device);
  const uint64_t fallbacks = tenon_fallback_total(j->on->runtime);
  const int64_t before = reset_peak();
  results r;
  if (!job_call(j, &r, why)) {
    return false;
  }
  out->added_bytes = before < 0 ? -1 : peak_resident_bytes() - before;
  out->fell_back = tenon_fallback_total(j->on->runtime) != fallbacks;
  out->derived = j->lacks_kernel && !out->fell_back;
  const bool right = job_check(j, &r, why);
  results_release(&r);
  return right;
}

/* A primitive may still be a plain loop, so its rounds end once its calls have taken this long for
 * each round that was asked for. */
#define SECONDS_PER_ROUND 0.02

static bool take_turns(job *j, int rounds, measurement *out, problem *why) {
  const char *const *methods = job_ceiling_methods(j);
  double samples[1 + MOST_METHODS][MOST_ROUNDS];
  double seconds_left = j->load.op == PRIMITIVE ? rounds * SECONDS_PER_ROUND : INFINITY;
  for (int round = 0; round < rounds; round++) {
    for (int m = -1; m < 0 || methods[m]; m++) {
      /* The first of the two pays for writing back what the previous contender left in the cache.
       */
      for (int i = 0; i < 2; i++) {
        double *sample = &samples[1 + m][round];
        if (!(m < 0 ? job_time(j, sample, why) : job_time_ceiling(j, m, sample, why))) {
          return false;
        }
      }
    }
    seconds_left -= samples[0][round];
    rounds = seconds_left > 0 ? rounds : round + 1;
  }
  out->tenon = summarise(samples[0], rounds);
  for (int m = 0; methods[m]; m++) {
    const timing limit = summarise(samples[1 + m], rounds);
    if (m == 0 || limit.median < out->limit.median) {
      out->limit = limit;
      out->method = methods[m];
    }
  }
  return true;
}

bool measure_workload(testbed *s, const workload *load, int rounds, measurement *out,
                      problem *why) {
  job j;
  *out = (measurement){.load = *load};
  const bool measured = job_open(&j, s, load, why) && check_first_call(&j, out, why) &&
                        take_turns(&j, rounds, out, why);
  out->bytes = j.bytes;
  out->output_bytes = j.output_bytes;
  out->flops = j.flops;
  job_close(&j);
  return measured;
}

bool measure_dispatch(testbed *s, timing *out, problem *why) {
  enum { SAMPLES = 21, FIRST_CALLS = 100 };
  const double sample_seconds = 0.003;
  double samples[SAMPLES];
  double estimate = 0;
  for (int i = 0; i < 2; i++) {
    if (!testbed_time_dispatch(s, FIRST_CALLS, &estimate, why)) {
      return false;
    }
  }
  for (int i = 0; i < SAMPLES; i++) {
    if (!testbed_time_dispatch(s, 1 + (int)(sample_seconds / (estimate + 1e-9)), &samples[i],
                               why)) {
      return false;
    }
  }
  *out = summarise(samples, SAMPLES);
  return true;
}
