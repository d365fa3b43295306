#include "case.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tenon/tenon.h>

#include "random.h"

const char *const kit_pad_modes[4] = {"constant", "reflect", "replicate", "circular"};
const char *const kit_pad_formats[2] = {"NCDHW", "NDHWC"};
static const char *const rates[KIT_RATES] = {"one", "half", "fine", "noise", "zero"};
static const char *const absences[KIT_ABSENT_KINDS] = {
    "none", "first", "last", "alternate", "random", "most", "empty", "short", "all"};
static const char *const data[KIT_DATA_PATTERNS] = {
    "count", "noise", "bits",   "special", "small",    "ones",     "rising",   "falling", "close",
    "zeros", "tiny",  "lowest", "highest", "negative", "positive", "rare-nan", "one-nan"};
static const char *const indices[KIT_INDEX_PATTERNS] = {
    "identity", "random", "scan", "runs", "sorted", "nearly", "reversed", "first", "last"};
static const char *const bad[KIT_BAD_KINDS] = {"none",    "extent", "negative",
                                               "highest", "lowest", "wrapped"};
const char *const kit_layouts[KIT_LAYOUTS] = {"dense",     "transposed", "gaps",    "reversed",
                                              "broadcast", "shuffled",   "repeated"};
static const char *const shares[KIT_SHARE_KINDS] = {"none", "allocation", "tensor"};
static const char *const edges[KIT_EDGES] = {"none", "end", "start"};

#define NUMBER(name, least, most)                                                                  \
  { #name, offsetof(kit_case, name), least, most, NULL }
#define WORD(name, words)                                                                          \
  { #name, offsetof(kit_case, name), 0, KIT_LENGTH(words) - 1, words }
#define LARGE (INT64_C(1) << 40)

const kit_field kit_fields[] = {
    NUMBER(tiles, 0, LARGE),
    NUMBER(axis, -TENON_MAX_RANK - 1, TENON_MAX_RANK),
    NUMBER(stop_axis, -TENON_MAX_RANK, TENON_MAX_RANK),
    NUMBER(count, 0, LARGE),
    NUMBER(width, 0, LARGE),
    WORD(mode, kit_pad_modes),
    WORD(format, kit_pad_formats),
    NUMBER(index32, 0, 1),
    NUMBER(padding_row, 0, LARGE),
    WORD(rate, rates),
    WORD(absent, absences),
    NUMBER(mixed, 0, 1),
    NUMBER(refused, 0, 1),
    WORD(data, data),
    WORD(index, indices),
    WORD(bad, bad),
    NUMBER(seed, 0, INT64_MAX),
    NUMBER(offset, 0, 1 << 20),
    NUMBER(out_offset, 0, 1 << 20),
    WORD(layout, kit_layouts),
    WORD(share, shares),
    WORD(edge, edges),
    NUMBER(in_place, 0, 1),
    NUMBER(together, 0, 1),
    NUMBER(skip, 0, 1 << 20),
    NUMBER(stream, 0, 1),
    NUMBER(device, 0, 1024),
    NUMBER(threads, 0, KIT_MAX_THREADS),
    NUMBER(spread, 0, 1),
    NUMBER(decoy, 0, 1),
    NUMBER(restart, 0, 1),
    NUMBER(repeats, 0, 1 << 24),
    NUMBER(soak, 0, 1),
    NUMBER(flight, 0, 1024),
    NUMBER(streams, 0, KIT_MAX_THREADS),
    NUMBER(crowd, 0, 63),
    NUMBER(launches, 0, 1 << 24),
    NUMBER(against_cpu, 0, 1),
    NUMBER(derived, 0, 1),
};
const int64_t kit_field_count = KIT_LENGTH(kit_fields);

int64_t kit_span(const int64_t *shape, int64_t first, int64_t end) {
  int64_t product = 1;
  bool empty = false;
  for (int64_t axis = first; axis < end; axis++) {
    empty |= shape[axis] == 0;
    if (shape[axis] < 0 || __builtin_mul_overflow(product, kit_max(shape[axis], 1), &product) ||
        product > LARGE) {
      return -1;
    }
  }
  return empty ? 0 : product;
}

__attribute__((format(printf, 2, 3))) static void append(kit_case_line *line, const char *format,
                                                         ...) {
  const size_t used = strlen(line->text);
  va_list values;
  va_start(values, format);
  vsnprintf(line->text + used, sizeof line->text - used, format, values);
  va_end(values);
}

static void append_list(kit_case_line *line, const char *name, int count, const int64_t *items) {
  append(line, " %s=", name);
  for (int i = 0; i < count; i++) {
    append(line, "%s%" PRId64, i ? "," : "", items[i]);
  }
}

int kit_setting_count(const kit_case *test) {
  int count = 0;
  while (count < KIT_MAX_SETTINGS && test->settings[count].name[0]) {
    count++;
  }
  return count;
}

int kit_case_find(const kit_case *test, const char *name) {
  int place = kit_setting_count(test) - 1;
  while (place >= 0 && strcmp(test->settings[place].name, name) != 0) {
    place--;
  }
  return place;
}

bool kit_case_set(kit_case *test, const char *owner, const char *name, const char *format, ...) {
  kit_setting setting = {0};
  va_list values;
  va_start(values, format);
  const int length = vsnprintf(setting.text, sizeof setting.text, format, values);
  va_end(values);
  const int name_length = snprintf(setting.name, sizeof setting.name, "%s.%s", owner, name);
  const int found = kit_case_find(test, setting.name);
  const int place = found < 0 ? kit_setting_count(test) : found;
  if (length >= (int)sizeof setting.text || name_length >= (int)sizeof setting.name ||
      place == KIT_MAX_SETTINGS) {
    test->op[0] = '\0';
    return false;
  }
  test->settings[place] = setting;
  return true;
}

bool kit_case_set_list(kit_case *test, const char *owner, const char *name, int64_t count,
                       const int64_t *items) {
  kit_case_line line = {""};
  for (int64_t i = 0; i < count; i++) {
    append(&line, "%s%" PRId64, i ? "," : "", items[i]);
  }
  return kit_case_set(test, owner, name, "%s", line.text);
}

void kit_case_unset(kit_case *test, int place) {
  memmove(&test->settings[place], &test->settings[place + 1],
          (size_t)(KIT_MAX_SETTINGS - 1 - place) * sizeof(kit_setting));
  test->settings[KIT_MAX_SETTINGS - 1] = (kit_setting){0};
}

kit_case_line kit_case_format(const kit_case *test) {
  static const int64_t no_paddings[6];
  kit_case copy = *test;
  kit_case_line line = {""};
  append(&line, "%s %s", test->op, tenon_dtype_name(test->dtype));
  append_list(&line, "shape", test->rank, test->shape);
  if (memcmp(test->paddings, no_paddings, sizeof no_paddings) != 0) {
    append_list(&line, "paddings", 6, test->paddings);
  }
  for (const kit_field *field = kit_fields; field < kit_fields + kit_field_count; field++) {
    const int64_t value = *kit_case_field(&copy, field);
    if (value && field->words) {
      append(&line, " %s=%s", field->name, field->words[value]);
    } else if (value) {
      append(&line, " %s=%" PRId64, field->name, value);
    }
  }
  for (int i = 0; i < kit_setting_count(test); i++) {
    append(&line, " %s=%s", test->settings[i].name, test->settings[i].text);
  }
  return line;
}

bool kit_next_name(const char **list, char name[2 * KIT_NAME_SIZE]) {
  *list += strspn(*list, ",; \t\"");
  const size_t length = strcspn(*list, ",; \t\"");
  snprintf(name, 2 * KIT_NAME_SIZE, "%.*s", (int)length, *list);
  *list += length;
  return length > 0;
}

bool kit_filter_has(const char *filter, const char *name) {
  char item[2 * KIT_NAME_SIZE];
  for (const char *rest = filter; rest && kit_next_name(&rest, item);) {
    if (strcasecmp(item, name) == 0) {
      return true;
    }
  }
  return !filter;
}

int kit_parse_list(const char *text, int room, int64_t *items) {
  int count = 0;
  while (*text) {
    char *end;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    if (count == room || end == text || errno || (*end && (*end != ',' || !end[1]))) {
      return -1;
    }
    items[count++] = value;
    text = end + (*end == ',');
  }
  return count;
}

static bool parse_value(const kit_field *field, const char *text, int64_t *value, problem *why) {
  if (!field->words) {
    return (kit_parse_list(text, 1, value) == 1 && *value >= field->least &&
            *value <= field->most) ||
           PROBLEM(why, "%s is '%s', but must be a whole number from %" PRId64 " to %" PRId64,
                   field->name, text, field->least, field->most);
  }
  kit_case_line choices = {""};
  for (*value = 0; *value <= field->most; ++*value) {
    if (strcasecmp(text, field->words[*value]) == 0) {
      return true;
    }
    append(&choices, "%s%s", *value ? ", " : "", field->words[*value]);
  }
  return PROBLEM(why, "%s is '%s', but must be one of %s", field->name, text, choices.text);
}

bool kit_parse_field(const char *name, const char *text, int64_t *out_value, problem *why) {
  const kit_field *field = kit_fields;
  while (strcmp(field->name, name) != 0) {
    field++;
  }
  return parse_value(field, text, out_value, why);
}

static bool parse_field(char *word, kit_case *test, problem *why) {
  char *value = strchr(word, '=');
  if (!value) {
    return PROBLEM(why, "'%s' is not of the form name=value", word);
  }
  *value++ = '\0';
  char *dot = strchr(word, '.');
  if (dot) {
    *dot = '\0';
    return kit_case_set(test, word, dot + 1, "%s", value) ||
           PROBLEM(why,
                   "%s.%s does not fit: a case has up to %d settings, with names of up to %zu "
                   "bytes and values of up to %zu",
                   word, dot + 1, KIT_MAX_SETTINGS, sizeof test->settings->name - 1,
                   sizeof test->settings->text - 1);
  }
  if (strcmp(word, "shape") == 0) {
    test->rank = kit_parse_list(value, TENON_MAX_RANK, test->shape);
    return (test->rank >= 0 && kit_span(test->shape, 0, test->rank) >= 0) ||
           PROBLEM(why, "shape is '%s', but must be up to %d extents with at most 2^40 elements",
                   value, TENON_MAX_RANK);
  }
  if (strcmp(word, "paddings") == 0) {
    return kit_parse_list(value, 6, test->paddings) == 6 ||
           PROBLEM(why, "paddings is '%s', but must be 6 whole numbers", value);
  }
  kit_case_line known = {"shape, paddings"};
  for (const kit_field *field = kit_fields; field < kit_fields + kit_field_count; field++) {
    append(&known, ", %s", field->name);
    if (strcmp(word, field->name) == 0) {
      return parse_value(field, value, kit_case_field(test, field), why);
    }
  }
  return PROBLEM(why,
                 "a case has no field named '%.200s'; it has %.1000s, and the op's settings, whose "
                 "names hold a dot",
                 word, known.text);
}

bool kit_case_parse(const char *text, kit_case *out_test, problem *why) {
  kit_case_line line;
  if (strlen(text) >= sizeof line.text) {
    return PROBLEM(why, "it has %zu bytes, but a case has fewer than %zu", strlen(text),
                   sizeof line.text);
  }
  snprintf(line.text, sizeof line.text, "%s", text);
  char *rest = NULL;
  const char *op = strtok_r(line.text, " \t", &rest);
  const char *dtype = op ? strtok_r(NULL, " \t", &rest) : NULL;
  if (!dtype) {
    return PROBLEM(why, "it must start with an op and a dtype, as in 'full int32 shape=2,3'");
  }
  memset(out_test, 0, sizeof *out_test);
  if (snprintf(out_test->op, sizeof out_test->op, "%s", op) >= (int)sizeof out_test->op) {
    return PROBLEM(why, "the op's name is longer than %zu bytes", sizeof out_test->op - 1);
  }
  if (tenon_dtype_parse(dtype, &out_test->dtype) != TENON_OK) {
    return PROBLEM(why, "%s", tenon_last_error());
  }
  for (char *word; (word = strtok_r(NULL, " \t", &rest));) {
    if (!parse_field(word, out_test, why)) {
      return false;
    }
  }
  return true;
}
