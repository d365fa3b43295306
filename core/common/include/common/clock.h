/* A clock for measuring intervals. */
#ifndef TENON_COMMON_CLOCK_H
#define TENON_COMMON_CLOCK_H

#include <time.h>

static inline double tn_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
