#include "profile.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tenon/tenon.h>

#include "../cases/random.h"
#include "../report/results.h"
#include "lines.h"
#include "options.h"

__asm__(".pushsection .rodata\n"
        "kit_builtin_profiles:\n"
        ".incbin \"tools/conform/profiles.tsv\"\n"
        ".byte 0\n"
        ".popsection");
__attribute__((visibility("hidden"))) extern const char kit_builtin_profiles[];

static const struct {
  const char *name, *backend;
} builtin[] = {{"cpu", "cpu"}, {"gpu", "opencl"}, {"xpu", "xpu_stub"}, {"custom", "custom_device"}};

typedef struct row {
  char backend[2 * KIT_NAME_SIZE], op[2 * KIT_NAME_SIZE];
  const char *dtypes;
} row;

enum { BACKEND, OP, DTYPES, COLUMNS };

typedef struct titles {
  const char *separator; /* NULL if the file has no titles */
  int place[COLUMNS], count;
} titles;

static bool read_titles(const char *line, titles *head) {
  static const char *const names[COLUMNS] = {"backend", "op,ops,operator", "dtypes,dtype"};
  titles found = {kit_separator_of(line), {-1, -1, -1}};
  char *copy = kit_copy_text(line), *rest = copy;
  for (const char *cell; (cell = kit_next_cell(&rest, found.separator)); found.count++) {
    for (int column = 0; column < COLUMNS; column++) {
      found.place[column] = kit_filter_has(names[column], cell) ? found.count : found.place[column];
    }
  }
  free(copy);
  const bool are_titles = found.place[OP] >= 0 && found.place[DTYPES] >= 0;
  *head = are_titles ? found : *head;
  return are_titles;
}

/* Under titles that are in another order than that of profiles.tsv, or that have other columns. */
static void split_cells(char *line, const titles *head, row *parts) {
  *parts = (row){.dtypes = ""};
  for (int place = 0; line && place < head->count; place++) {
    const bool takes_rest = place == head->place[DTYPES] && place == head->count - 1;
    char *cell = takes_rest ? line : kit_next_cell(&line, head->separator);
    if (place == head->place[DTYPES]) {
      parts->dtypes = cell;
    } else if (place == head->place[OP] || place == head->place[BACKEND]) {
      snprintf(place == head->place[OP] ? parts->op : parts->backend, sizeof parts->op, "%s", cell);
    }
  }
}

/* False for the line of column titles. */
static bool split(char *line, titles *head, row *parts) {
  if (read_titles(line, head)) {
    return false;
  }
  if (head->separator && strpbrk(line, head->separator) &&
      !(head->count == 4 && head->place[BACKEND] == 0 && head->place[OP] == 1 &&
        head->place[DTYPES] == 3)) {
    split_cells(line, head, parts);
    return true;
  }
  char rule[2 * KIT_NAME_SIZE];
  const char *rest = line;
  kit_next_name(&rest, parts->backend);
  kit_next_name(&rest, parts->op);
  kit_next_name(&rest, rule);
  if (!kit_filter_has("at-least,exactly", rule)) {
    parts->backend[0] = '\0';
    rest = line;
    kit_next_name(&rest, parts->op);
  }
  parts->dtypes = rest;
  return strcasecmp(rule, "rule") != 0;
}

static bool add_row(kit_profile *profile, const row *parts, const char *name, int number,
                    problem *why) {
  char word[2 * KIT_NAME_SIZE];
  const int before = profile->count;
  const char *advice = before ? "" : KIT_TITLE_ADVICE;
  if (!parts->op[0]) {
    return PROBLEM(why, "%s, line %d: the op's cell is empty", name, number);
  }
  for (const char *rest = parts->dtypes; kit_next_name(&rest, word);) {
    if (profile->count == KIT_MAX_KERNELS) {
      return PROBLEM(why, "%s lists more than %d kernels", name, KIT_MAX_KERNELS);
    }
    kit_kernel *kernel = &profile->kernels[profile->count++];
    memcpy(kernel->op, parts->op, sizeof kernel->op);
    if (tenon_dtype_parse(word, &kernel->dtype) != TENON_OK) {
      return PROBLEM(why, "%s, line %d: %s%s", name, number, tenon_last_error(), advice);
    }
  }
  return profile->count > before || PROBLEM(why, "%s, line %d: '%s' needs its dtypes after it%s",
                                            name, number, parts->op, advice);
}

/* Adds the rows that are for `backend` or for any; with NULL, all. */
static bool add_rows(kit_profile *profile, const char *text, const char *name, const char *backend,
                     bool *out_several, problem *why) {
  char *copy = kit_copy_text(text), *rest = copy;
  row parts, first = {""};
  titles head = {0};
  int number = 0;
  bool sound = true;
  profile->count = 0;
  for (char *line; sound && (line = kit_next_line(&rest, &number));) {
    if (split(line, &head, &parts) &&
        (!backend || !parts.backend[0] || strcasecmp(parts.backend, backend) == 0)) {
      first = first.backend[0] ? first : parts;
      *out_several |= parts.backend[0] && strcasecmp(parts.backend, first.backend) != 0;
      sound = add_row(profile, &parts, name, number, why);
    }
  }
  free(copy);
  return sound && (profile->count || PROBLEM(why, "%s lists no kernel%s%s", name,
                                             backend ? " for " : "", backend ? backend : ""));
}

bool kit_profile_read(kit_profile *profile, const char *name, const kit_survey *plugin,
                      problem *why) {
  const char *backend = plugin ? plugin->name : NULL;
  bool several = false;
  free(profile->kernels);
  *profile = (kit_profile){kit_new(KIT_MAX_KERNELS * sizeof *profile->kernels)};
  if (strcasecmp(name, "primitives") == 0) {
    for (; plugin && profile->count < plugin->primitive_count; profile->count++) {
      profile->kernels[profile->count] = plugin->primitives[profile->count];
    }
    return true;
  }
  for (int64_t i = 0; i < KIT_LENGTH(builtin); i++) {
    if (strcasecmp(name, builtin[i].name) == 0) {
      return add_rows(profile, kit_builtin_profiles, name, builtin[i].backend, &several, why);
    }
  }
  problem inner;
  char *text = kit_read_text(name, &inner);
  if (!text) {
    return PROBLEM(why, "--require takes cpu, gpu, xpu, custom, primitives or a file: %.5000s",
                   inner.text);
  }
  const bool sound =
      add_rows(profile, text, name, NULL, &several, why) &&
      (!several || !backend || add_rows(profile, text, name, backend, &several, why));
  free(text);
  return sound;
}
