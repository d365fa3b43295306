/* The child process, from the parent's side. One child does job after job until it dies or is
 * stopped; the next job starts another. */
#ifndef TENON_KIT_CHILD_H
#define TENON_KIT_CHILD_H

#include "../worker/job.h"
#include "common/child.h"

typedef struct kit_child {
  tn_child process; /* first, so that its callback finds the rest */
  bool in_process;
  bool strict; /* a job during which it prints has failed */
  double timeout;
  char output[1500];     /* the last of what it printed during the latest job */
  char first_stdout[80]; /* the first that any child printed on standard output */
} kit_child;

/* A crash or a hang comes back as a failure. `survey` may be NULL unless the job writes one. */
void kit_child_run(kit_child *child, const kit_job *job, kit_verdict *verdict, kit_survey *survey);
/* Kills it, so that the next job meets a fresh process. */
void kit_child_stop(kit_child *child);
/* Has it release the runtime and exit, and fails the verdict unless both go well. */
void kit_child_finish(kit_child *child, kit_verdict *verdict);

#endif
