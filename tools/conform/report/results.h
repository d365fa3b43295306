/* All that a run found, and the four forms in which it is written. */
#ifndef TENON_KIT_RESULTS_H
#define TENON_KIT_RESULTS_H

#include "../worker/job.h"

typedef enum kit_status {
  KIT_STATUS_PASSED,
  KIT_STATUS_DECLINED, /* it passed the cases that it ran, and declined some */
  KIT_STATUS_FAILED,
  KIT_STATUS_EXPECTED, /* all its failures are listed in --expect */
  KIT_STATUS_SKIPPED,
  KIT_STATUS_UNTESTED, /* the kit has no reference for it */
  KIT_STATUS_WITHDRAWN,
  KIT_STATUS_NOT_REGISTERED,
  KIT_STATUSES
} kit_status;

typedef struct kit_status_text {
  const char *name, *mark, *meaning;
} kit_status_text;
extern const kit_status_text kit_statuses[KIT_STATUSES];

typedef struct kit_counts {
  int64_t passed;  /* with a kernel launched */
  int64_t trivial; /* passed with none launched, which shows nothing about one */
  int64_t failed, expected, declined, skipped;
} kit_counts;

#define KIT_TITLE_SIZE 320

typedef struct kit_failure {
  struct kit_failure *next;
  char name[KIT_TITLE_SIZE];
  kit_verdict verdict;
  const char *expected; /* the reason from --expect, or NULL */
  /* These are NULL where they do not apply. Only an entry's first failure of each kind has them. */
  char *replay, *found_case, *small_case, *inputs, *output, *note;
} kit_failure;

/* A check, or a kernel: one cell of the matrix. */
typedef struct kit_entry {
  struct kit_entry *next;
  char name[KIT_TITLE_SIZE];
  const char *claim; /* of a check; NULL for a kernel */
  kit_kernel kernel;
  kit_status status;
  kit_counts cases;
  double seconds;
  char detail[512]; /* why it is skipped or untested, or its first reason to decline or skip */
  kit_failure *failures;
} kit_entry;

#define KIT_MAX_WARNINGS 16

typedef struct kit_results {
  kit_survey plugin;
  char sha256[65];
  uint64_t seed;
  bool thorough, filtered;
  double seconds;
  kit_entry *entries;
  char warnings[KIT_MAX_WARNINGS][1024];
  int warning_count;
} kit_results;

/* For the command's own small needs: it says so and exits if memory runs out. */
void *kit_new(size_t bytes);
char *kit_copy_text(const char *text);

kit_entry *kit_add_entry(kit_results *results, const char *name, const char *claim);
kit_failure *kit_add_failure(kit_entry *entry, const char *name, const kit_verdict *verdict,
                             const char *expected);
/* Keeps one warning for each source. */
void kit_add_warning(kit_results *results, const char *source, const char *text);
void kit_results_release(kit_results *results);

typedef struct kit_summary {
  bool passed;
  int64_t checks[KIT_STATUSES], kernels[KIT_STATUSES];
  kit_counts cases;
  int64_t failures, expected_failures;
} kit_summary;

kit_summary kit_summarise(const kit_results *results);
/* Such as "8 passed, 1 failed". */
void kit_write_status_counts(FILE *out, const int64_t counts[KIT_STATUSES]);
void kit_write_case_counts(FILE *out, const kit_counts *cases);

/* The matrix. Its columns are the dtypes, less any 8-bit float that no kernel has; its rows are
 * runs of kernel entries with one backend and op. */
bool kit_shows_dtype(const kit_results *results, tenon_dtype dtype);
/* The first entry of the row after `row`, or of the first row for NULL; NULL past the last. */
const kit_entry *kit_next_row(const kit_results *results, const kit_entry *row);
/* NULL if a filter left the cell out. */
const kit_entry *kit_cell(const kit_entry *row, tenon_dtype dtype);
/* That of its status, or the one for a derived op that passed. */
const char *kit_mark(const kit_entry *cell);
#define KIT_DERIVED_MARK "ok~"
#define KIT_DERIVED_MEANING "passed, derived from other kernels"
/* The length of the row's title, which its entries' names start with. */
int kit_row_title_length(const kit_entry *row);

/* The labelled details of a failure, from index 0; false past the last. The text may be NULL. */
typedef struct kit_detail {
  const char *label, *key, *text;
} kit_detail;
bool kit_failure_detail(const kit_failure *failure, int index, kit_detail *out_detail);

void kit_write_terminal(FILE *out, const kit_results *results);
void kit_write_json(FILE *out, const kit_results *results);
void kit_write_junit(FILE *out, const kit_results *results);
void kit_write_html(FILE *out, const kit_results *results);

#endif
