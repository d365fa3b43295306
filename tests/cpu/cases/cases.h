/* Seeded cases for every op, each checked against a naive model of it. They use only the public
 * API and the selected device, so they serve any backend, and need no test framework, so they also
 * run under an emulator. */
#ifndef TENON_TESTS_CASES_H
#define TENON_TESTS_CASES_H

#include <stdbool.h>
#include <tenon/tenon.h>

typedef struct {
  tenon_runtime *runtime;
  int64_t elements; /* about how many the largest tensor has */
  int64_t offset;   /* elements between each allocation's start and its tensor's */
  uint64_t random;
  uint64_t digest; /* of every result's bits */
  char label[256]; /* describes the case in progress */
} trial;

typedef struct {
  const char *name;
  void (*run)(trial *t, tenon_dtype dtype, int variant);
  int variants; /* that the op's paths need between them */
  bool takes_bool, takes_complex;
  int stride; /* if not 0, only every so many variants run */
} family;

extern const family flatten_family, full_family, stack_family, scan_family, scan_grad_family,
    pad_family, pad_grad_family, embedding_family, merge_family, sgd_family;
/* Ends with NULL. */
extern const family *const all_families[];

/* Runs `rounds` cases of each dtype that the family takes, going round its variants. Returns a
 * digest of the results, which depends only on the last three arguments. */
uint64_t run_family(tenon_runtime *runtime, int64_t offset, const family *op, int64_t elements,
                    int rounds);

/* Each program defines this. It reports the failure and does not return. */
_Noreturn void case_failed(const char *label, const char *what);

#endif
