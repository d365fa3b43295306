#ifndef TENON_KIT_FLIGHT_H
#define TENON_KIT_FLIGHT_H

#include "job.h"

/* Runs a case that has `flight`: it and its siblings are queued with no wait between them, behind a
 * backlog that their inputs also wait for. Memory that a call borrowed is overwritten when it
 * returns, and the results are copied aside by work that is queued straight after. */
void kit_fly(const kit_job *job, kit_verdict *verdict);

#endif
