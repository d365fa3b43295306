/* The conformance kit's cases, run once each in this process and judged by the kit's references.
 * `tenon conform` always takes megabytes, which is too slow for a simulator or for every setting,
 * and does not give out the bits of sums, which these tests compare between runtimes and CPUs. */
#ifndef TENON_TESTS_KIT_H
#define TENON_TESTS_KIT_H

#include <stdio.h>
#include <tenon/tenon.h>

typedef struct {
  tenon_runtime *runtime;
  const char *device; /* NULL for the selected one */
  const char *dtypes; /* names between commas; NULL for all that the device has for each op */
  int64_t passed, declined;
  uint64_t digest; /* of the float sums; every other result must have the reference's bits */
} tally;

/* One in `every` of the kit's small cases, for each op. */
void check_sample(tally *so_far, int every);
/* A case as `tenon conform --case` takes it. If it has no dtype, it runs in each chosen one. */
void check_case(tally *so_far, const char *text);
/* A file of those, one on each line, with comments after #. */
void check_file(tally *so_far, const char *path);

/* Each program defines this. It reports the failure and does not return. */
_Noreturn void case_failed(const char *label, const char *what);

#endif
