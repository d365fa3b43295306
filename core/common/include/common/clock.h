/* A clock for measuring intervals. */
#ifndef TENON_COMMON_CLOCK_H
#define TENON_COMMON_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t tn_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline double tn_seconds(void) { return (double)tn_nanoseconds() * 1e-9; }

#endif
