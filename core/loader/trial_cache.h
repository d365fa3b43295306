/* Remembers the outcome of a plugin's trial, so that later starts need not repeat it. The cache is
 * only ever an economy: any trouble with it means one more trial. */
#ifndef TENON_CORE_LOADER_TRIAL_CACHE_H
#define TENON_CORE_LOADER_TRIAL_CACHE_H

#include <limits.h>

#include "loader/plugin.h"

typedef enum { TN_TRIAL_UNKNOWN, TN_TRIAL_PASSED, TN_TRIAL_HUNG } tn_trial_verdict;

typedef struct tn_trial_record {
  char path[PATH_MAX]; /* empty when there is no cache */
  char aside[PATH_MAX + 32];
  uint64_t environment;
  double seconds;
} tn_trial_record;

/* Finds the plugin's record and gives its verdict, if that still holds. */
tn_trial_verdict tn_trial_cache_read(tn_trial_record *record, const tn_plugin *plugin,
                                     char *const *environment);
/* `files`, one to a line, are those whose change ends the verdict. */
void tn_trial_cache_write(const tn_trial_record *record, tn_trial_verdict verdict,
                          const char *files);
/* Bracket the real load. If that kills the process, the next start finds no verdict. */
void tn_trial_cache_suspend(const tn_trial_record *record);
void tn_trial_cache_restore(const tn_trial_record *record);

#endif
