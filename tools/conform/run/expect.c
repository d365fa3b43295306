#include "expect.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "../ops/ops.h"
#include "../report/results.h"
#include "lines.h"

/* Whether it starts as the name of a check or of a built-in op's case does. */
static bool is_pattern(const char *text) {
  char head[KIT_NAME_SIZE];
  snprintf(head, sizeof head, "%.*s", (int)strcspn(text, "/\""), text);
  bool found = kit_filter_has("contract,core", head);
  for (int64_t i = 0; !found && kit_op_at(i); i++) {
    found = fnmatch(head, kit_op_at(i)->name, FNM_CASEFOLD) == 0;
  }
  return found;
}

static bool is_swapped(const char *pattern, const char *reason) {
  const char *last = reason + strlen(reason);
  while (last > reason && !strchr(" \t,;", last[-1])) {
    last--;
  }
  return !strchr(pattern, '/') && !is_pattern(pattern) && is_pattern(last + (*last == '"')) &&
         (strchr(last, '/') || last == reason || last[-1] != ' ');
}

bool kit_known_read(kit_known_list *list, const char *path, problem *why) {
  *list = (kit_known_list){kit_read_text(path, why)};
  if (!list->text) {
    return false;
  }
  list->items = kit_new((strlen(list->text) / 3 + 1) * sizeof *list->items);
  char *rest = list->text;
  int number = 0;
  const char *reversed = NULL; /* the separator, if the titles put the reason first */
  for (char *line; (line = kit_next_line(&rest, &number));) {
    const char *separator = kit_separator_of(line);
    const char *first = kit_next_cell(&line, reversed ? reversed : " \t,;");
    line = line ? line + strspn(line, " \t,;") : NULL;
    const char *second = kit_next_cell(&line, reversed               ? reversed
                                              : line && *line == '"' ? "\t,;"
                                                                     : "");
    const char *pattern = reversed ? second : first, *reason = reversed ? first : second;
    if (!second || !*pattern || !*reason) {
      return PROBLEM(why, "%s, line %d: '%s' needs both a pattern and a reason%s", path, number,
                     first, list->count ? "" : KIT_TITLE_ADVICE);
    }
    const bool is_reversed = strcasecmp(pattern, "reason") == 0;
    if (is_reversed || strcasecmp(pattern, "pattern") == 0) {
      if (list->count) {
        return PROBLEM(why, "%s, line %d: it is above the columns' titles" KIT_TITLE_ADVICE, path,
                       list->items[0].line);
      }
      reversed = is_reversed ? separator : NULL;
    } else if (is_swapped(pattern, reason)) {
      return PROBLEM(why,
                     "%s, line %d: '%s' is no pattern; put the pattern before the reason, or start "
                     "with the titles 'reason' and 'pattern'",
                     path, number, pattern);
    } else if (list->count || is_pattern(pattern) || strcasecmp(reason, "reason") != 0) {
      list->items[list->count++] = (kit_known){pattern, reason, number};
    }
  }
  return true;
}

void kit_known_release(kit_known_list *list) {
  free(list->text);
  free(list->items);
}

static bool covers(const kit_known *known, const char *name) {
  return fnmatch(known->pattern, name, FNM_PATHNAME | FNM_LEADING_DIR | FNM_CASEFOLD) == 0;
}

const kit_known *kit_known_find(const kit_known_list *list, const char *name) {
  for (int i = 0; i < list->count; i++) {
    if (covers(&list->items[i], name)) {
      return &list->items[i];
    }
  }
  return NULL;
}

const char *kit_known_count(kit_known_list *list, const char *name, bool failed) {
  const char *reason = NULL;
  for (int i = list->count - 1; i >= 0; i--) {
    kit_known *known = &list->items[i];
    if (covers(known, name)) {
      ++*(failed ? &known->failures : &known->passes);
      reason = known->reason;
    }
  }
  return reason;
}

void kit_known_leave_out(kit_known_list *list, const char *kernel) {
  for (kit_known *known = list->items; known && known < list->items + list->count; known++) {
    const char *slash = strchr(known->pattern, '/');
    const char *end = slash ? strchrnul(slash + 1, '/') : strchr(known->pattern, '\0');
    char head[KIT_TITLE_SIZE];
    snprintf(head, sizeof head, "%.*s", (int)(end - known->pattern), known->pattern);
    known->is_cut |= covers(&(kit_known){head}, kernel);
  }
}
