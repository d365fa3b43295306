/* What one check or case came to. A plain value, as it crosses from the child process. */
#ifndef TENON_KIT_VERDICT_H
#define TENON_KIT_VERDICT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum kit_outcome {
  KIT_PASSED,
  KIT_FAILED,
  KIT_DECLINED,
  KIT_SKIPPED,
  KIT_INVALID /* the case makes no sense, and did not run */
} kit_outcome;

typedef struct kit_verdict {
  kit_outcome outcome;
  bool launched; /* a kernel had work to do */
  int64_t run;   /* which run of the case failed, from 0 */
  char kind[24]; /* of a failure: one word, listed in docs/conformance.md */
  char message[1536];
  char warning[512];
} kit_verdict;

/* The first failure is kept, and outranks any other outcome. Any thread may call these. */
__attribute__((format(printf, 3, 4))) void
kit_record_failure(kit_verdict *verdict, const char *kind, const char *format, ...);
__attribute__((format(printf, 3, 4))) void
kit_record_outcome(kit_verdict *verdict, kit_outcome outcome, const char *format, ...);
__attribute__((format(printf, 2, 3))) void kit_warn(kit_verdict *verdict, const char *format, ...);

/* `return KIT_FAIL(...)`. Macros, so that static analysers see the false. */
#define KIT_FAIL(verdict, ...) (kit_record_failure(verdict, __VA_ARGS__), false)
#define KIT_SKIP(verdict, ...) (kit_record_outcome(verdict, KIT_SKIPPED, __VA_ARGS__), false)

/* How a check tells the watchdog that it is alive. kit_tick starts the time limit afresh;
 * kit_tick_slow starts a much longer one, for the kit's own work and for gigabytes. */
void kit_tick(void);
void kit_tick_slow(void);
void kit_set_watchdog(void (*tick)(bool slow));

#endif
