#ifndef TENON_KIT_SHRINK_H
#define TENON_KIT_SHRINK_H

#include "child.h"

/* Replaces the job's case, and the verdict, with those of the smallest case that it finds in about
 * `seconds` to fail in the same way in a fresh process. If none does, not even the case itself, it
 * returns false and changes nothing. */
bool kit_shrink(kit_child *child, kit_job *job, kit_verdict *verdict, double seconds);

#endif
