/* Decides what runs, and turns verdicts into results. It never loads the plugin itself, unless the
 * user asks for --in-process. */
#ifndef TENON_KIT_RUNNER_H
#define TENON_KIT_RUNNER_H

#include "../report/results.h"
#include "child.h"
#include "expect.h"
#include "listed.h"
#include "options.h"
#include "profile.h"

typedef struct kit_runner {
  kit_options options;
  kit_known_list known;
  kit_profile profile;
  kit_case_list listed;
  kit_results *results;
  kit_child child;
  kit_job job;
  double slowest;   /* seconds, of a job that did not fail */
  double shrinking; /* seconds spent on it so far */
  int restarts;     /* ops that have had their turn at a runtime of their own */
  problem misuse;   /* set if the options turn out to be wrong only once the plugin is known */
} kit_runner;

void kit_run_everything(kit_runner *runner);

/* Fills in the matrix. */
void kit_run_kernels(kit_runner *runner);
/* Runs the runner's job, showing `name` as the progress, and adds its time to the entry. */
void kit_run_job(kit_runner *runner, kit_entry *entry, const char *name, kit_verdict *verdict);
/* Adds a failure with what the child printed. */
kit_failure *kit_report_failure(kit_runner *runner, kit_entry *entry, const char *name,
                                const kit_verdict *verdict);
/* A command for the same plugin and settings, with this option added; with NULL, the whole run. */
char *kit_replay_command(const kit_runner *runner, const char *option, const char *value);

#endif
