/* The workloads of the twelve primitives, whose `op` is PRIMITIVE. */
#ifndef TENON_BENCH_PRIMITIVES_H
#define TENON_BENCH_PRIMITIVES_H

#include "testbed.h"

/* Lists them from index 0, named PRIMITIVE/OP or PRIMITIVE/OP/FORM. Returns false past the last. */
bool primitive_at(size_t index, workload *out_workload);
/* Makes the job's arguments, and counts its bytes and flops. */
bool primitive_open(job *j, problem *why);
tenon_status primitive_call(const job *j, results *r);
/* The first wrong element of the results, which lie end to end in `got`; or -1. */
int64_t primitive_check(const job *j, const void *got);

#endif
