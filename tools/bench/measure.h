/* Times a workload against its ceiling. */
#ifndef TENON_BENCH_MEASURE_H
#define TENON_BENCH_MEASURE_H

#include "testbed.h"

enum { MOST_ROUNDS = 1000 };

typedef struct {
  double median;
  double spread; /* the interquartile range, as a fraction of the median */
} timing;

typedef struct {
  workload load;
  int64_t bytes, output_bytes, flops;
  /* What the first call adds to the process's peak resident memory, from an empty pool; or -1. */
  int64_t added_bytes;
  timing tenon, limit;
  const char *method; /* that set the ceiling */
  bool fell_back, derived;
} measurement;

/* Checks one result, then takes turns between the op and each of the ceiling's methods. */
bool measure_workload(testbed *s, const workload *load, int rounds, measurement *out, problem *why);
bool measure_dispatch(testbed *s, timing *out, problem *why);

#endif
