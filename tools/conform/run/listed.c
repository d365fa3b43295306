#include "listed.h"

#include <stdlib.h>

#include "../report/results.h"
#include "lines.h"

enum { MOST_CASES = 4096 };

bool kit_listed_read(kit_case_list *list, const char *path, problem *why) {
  char *text = kit_read_text(path, why), *rest = text;
  *list = (kit_case_list){kit_new(MOST_CASES * sizeof *list->items)};
  bool sound = text != NULL;
  int number = 0;
  for (char *line; sound && (line = kit_next_line(&rest, &number));) {
    /* A spreadsheet quotes a cell for its commas, and no case holds a quote or a semicolon. */
    for (char *at = line; (at = strpbrk(at, "\";"));) {
      *at = ' ';
    }
    /* It also fills out short rows with empty cells. */
    for (char *end = strchr(line, '\0'); end > line && strchr(", ", end[-1]);) {
      *--end = '\0';
    }
    problem inner;
    sound =
        (list->count < MOST_CASES || PROBLEM(why, "%s has more than %d cases", path, MOST_CASES)) &&
        (kit_case_parse(line, &list->items[list->count].test, &inner) ||
         PROBLEM(why, "%s, line %d: %.4000s", path, number, inner.text));
    if (sound) {
      list->items[list->count++].line = number;
    }
  }
  free(text);
  return sound && (list->count || PROBLEM(why, "%s lists no case", path));
}

void kit_listed_plan(const kit_case_list *list, kit_plan *plan) {
  kit_family(plan, "listed");
  for (int i = 0; i < list->count; i++) {
    kit_case test = list->items[i].test;
    if (test.dtype != plan->dtype || strcmp(test.op, plan->op) != 0) {
      continue;
    }
    const bool is_first = plan->count == plan->family_start;
    *kit_add(plan, 0, NULL) = test;
    if (!test.flight && !test.refused &&
        kit_span(test.shape, 0, test.rank) * kit_max(test.tiles, 1) < KIT_LARGE) {
      test.flight = 4;
      test.streams = 2;
      test.launches = is_first ? 4400 : 0;
      *kit_add(plan, 0, NULL) = test;
    }
  }
}
