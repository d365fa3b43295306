#ifndef TENON_KIT_EXECUTE_H
#define TENON_KIT_EXECUTE_H

#include "job.h"

/* Runs the job's case through the core. It runs twice, over two patterns of poison; sums run a
 * third time at other offsets, and must give the same bits each time. */
void kit_execute(const kit_job *job, kit_verdict *verdict);

#endif
