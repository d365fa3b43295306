/* --cases: a vendor's own cases, one on each line. */
#ifndef TENON_KIT_LISTED_H
#define TENON_KIT_LISTED_H

#include "../cases/plan.h"

typedef struct kit_listed {
  kit_case test;
  int line;
} kit_listed;

typedef struct kit_case_list {
  kit_listed *items; /* for free() */
  int count;
} kit_case_list;

bool kit_listed_read(kit_case_list *list, const char *path, problem *why);
/* Adds those for the plan's op and dtype, each alone and then in flight, as the family "listed". */
void kit_listed_plan(const kit_case_list *list, kit_plan *plan);

#endif
