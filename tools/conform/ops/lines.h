/* The plan of an op that works along one axis of a tensor in the case's shape. */
#ifndef TENON_KIT_LINES_H
#define TENON_KIT_LINES_H

#include "shapes.h"

/* The `data` of such an op's row. */
typedef struct kit_line_cases {
  /* Gives a case the op's other settings; it may be NULL. */
  void (*finish)(kit_plan *plan, kit_case *test);
  const char *axis; /* the setting; NULL if the op takes the last */
  int32_t least_rank;
  bool needs_elements; /* along the axis */
  bool only_plain;     /* leave out the data that could overflow or underflow */
  bool no_tiles;       /* an output depends on every line */
} kit_line_cases;

void kit_plan_lines(kit_plan *plan);

#endif
