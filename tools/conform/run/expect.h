/* --expect: known failures. Each line is a pattern, then a reason. A pattern has the shell's
 * wildcards, and also matches whatever lies below it: "pad3d" covers "pad3d/float32/reflect/3". */
#ifndef TENON_KIT_EXPECT_H
#define TENON_KIT_EXPECT_H

#include <stdint.h>

#include "support/problem.h"

typedef struct kit_known {
  const char *pattern, *reason;
  int line;
  int64_t passes, failures;
  bool is_cut; /* a filter left out some of what it covers */
} kit_known;

typedef struct kit_known_list {
  char *text;
  kit_known *items;
  int count;
} kit_known_list;

bool kit_known_read(kit_known_list *list, const char *path, problem *why);
void kit_known_release(kit_known_list *list);

/* The first line that covers the name, or NULL. */
const kit_known *kit_known_find(const kit_known_list *list, const char *name);
/* Counts an outcome against every line that covers the name, and gives the first one's reason. */
const char *kit_known_count(kit_known_list *list, const char *name, bool failed);

/* Notes that a filter leaves out this kernel, such as "pad3d/float32". */
void kit_known_leave_out(kit_known_list *list, const char *kernel);

#endif
