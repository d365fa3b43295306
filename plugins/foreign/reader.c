#include "reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct block {
  struct block *next;
  max_align_t bytes[];
} block;

place place_key(const place *parent, const char *key) {
  const char *spelt = NULL;
  json_t *value = NULL;
  json_object_foreach(parent->value, spelt, value) {
    if (strcasecmp(spelt, key) == 0) {
      return (place){parent, spelt, 0, value};
    }
  }
  return (place){parent, key, 0, NULL};
}

place place_index(const place *parent, size_t index) {
  return (place){parent, NULL, index, json_array_get(parent->value, index)};
}

static void write_path(const place *at, char *path, size_t capacity) {
  if (!at || !at->parent) {
    return;
  }
  write_path(at->parent, path, capacity);
  const size_t used = strlen(path);
  if (at->key) {
    snprintf(path + used, capacity - used, "%s%.64s", used ? "." : "", at->key);
  } else {
    snprintf(path + used, capacity - used, "[%zu]", at->index);
  }
}

void reader_report(reader *self, const place *at, const char *format, ...) {
  char path[192] = "";
  write_path(at, path, sizeof path);
  const int used = snprintf(self->message, self->capacity, "%s%s", path, *path ? ": " : "");
  if ((size_t)used < self->capacity) {
    va_list values;
    va_start(values, format);
    vsnprintf(self->message + used, self->capacity - (size_t)used, format, values);
    va_end(values);
  }
  self->status = TENON_INVALID_ARGUMENT;
}

bool reader_out_of_memory(reader *self) {
  reader_report(self, NULL, "out of memory");
  self->status = TENON_OUT_OF_MEMORY;
  return false;
}

void *reader_allocate(reader *self, size_t bytes) {
  block *made = calloc(1, sizeof *made + bytes);
  if (!made) {
    reader_out_of_memory(self);
    return NULL;
  }
  made->next = self->manifest->blocks;
  self->manifest->blocks = made;
  return made->bytes;
}

char *reader_copy(reader *self, const char *text, size_t length) {
  char *copy = reader_allocate(self, length + 1);
  return copy ? memcpy(copy, text, length) : NULL;
}

void reader_free_blocks(block *blocks) {
  while (blocks) {
    block *next = blocks->next;
    free(blocks);
    blocks = next;
  }
}

void reader_refuse(reader *self, const place *at, const char *expected) {
  static const char *const kinds[] = {
      [JSON_OBJECT] = "an object",   [JSON_ARRAY] = "a list",
      [JSON_INTEGER] = "an integer", [JSON_REAL] = "a fraction or a huge number",
      [JSON_TRUE] = "true",          [JSON_FALSE] = "false",
      [JSON_NULL] = "null"};
  if (json_is_string(at->value)) {
    reader_report(self, at, "is \"%.64s\", but must be %s", json_string_value(at->value), expected);
  } else {
    reader_report(self, at, "is %s, but must be %s",
                  at->value ? kinds[json_typeof(at->value)] : "missing", expected);
  }
}

static int position_in(const char *list, const char *word) {
  for (int position = 0; *list; position++) {
    const size_t length = strcspn(list, ",");
    if (strlen(word) == length && strncasecmp(list, word, length) == 0) {
      return position;
    }
    list += length + strspn(list + length, ", ");
  }
  return -1;
}

bool reader_object(reader *self, const place *at, const char *keys) {
  if (!json_is_object(at->value)) {
    reader_refuse(self, at, "an object");
    return false;
  }
  uint32_t seen = 0;
  const char *key = NULL;
  json_t *value = NULL;
  json_object_foreach(at->value, key, value) {
    const place entry = {at, key, 0, value};
    const int position = position_in(keys, key);
    if (position < 0 && strcasecmp(key, "comment") != 0) {
      return reader_fail(self, &entry, "is not a key here; those are %s and comment", keys);
    }
    if (seen & 1U << (position + 1)) {
      return reader_fail(self, &entry, "is given twice");
    }
    seen |= 1U << (position + 1);
  }
  return true;
}

bool reader_array(reader *self, const place *at, size_t least, size_t most) {
  if (!json_is_array(at->value)) {
    reader_refuse(self, at, "a list");
    return false;
  }
  const size_t count = json_array_size(at->value);
  if (count < least || count > most) {
    return reader_fail(self, at, "has %zu entries, but must have from %zu to %zu", count, least,
                       most);
  }
  return true;
}

const char *reader_text(reader *self, const place *at) {
  const char *text = json_string_value(at->value);
  if (!text || !*text) {
    reader_refuse(self, at, "a string that is not empty");
    return NULL;
  }
  return text;
}

bool reader_optional_text(reader *self, const place *at, const char **text) {
  if (at->value && !json_is_string(at->value)) {
    reader_refuse(self, at, "a string");
    return false;
  }
  *text = at->value ? json_string_value(at->value) : *text;
  return true;
}

bool reader_choice(reader *self, const place *at, const char *choices, int *position) {
  if (!at->value) {
    return true;
  }
  *position = json_is_string(at->value) ? position_in(choices, json_string_value(at->value)) : -1;
  if (*position < 0) {
    char expected[192];
    snprintf(expected, sizeof expected, "one of %s", choices);
    reader_refuse(self, at, expected);
  }
  return *position >= 0;
}

const char *reader_name(reader *self, const place *at) {
  const char *name = json_string_value(at->value);
  if (!name || *name < 'a' || *name > 'z' || strlen(name) > MANIFEST_MAX_NAME ||
      name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")]) {
    reader_refuse(self, at, "a name: up to 63 lower-case letters, digits and _, from a letter");
    return NULL;
  }
  return name;
}

bool reader_dtype(reader *self, const place *at, tenon_dtype *out_dtype) {
  *out_dtype = json_is_string(at->value) ? dtype_named(json_string_value(at->value)) : 0;
  if (!*out_dtype) {
    reader_refuse(self, at, "one of " MANIFEST_DTYPES);
  }
  return *out_dtype != 0;
}

static bool find_constant(void *context, const char *name, int64_t *out_value) {
  const json_t *value = json_object_get(context, name);
  *out_value = json_integer_value(value);
  return value != NULL;
}

const expression *reader_expression(reader *self, const place *at, const scope *names) {
  char number[24];
  const char *text = json_string_value(at->value);
  if (json_is_integer(at->value)) {
    snprintf(number, sizeof number, "%lld", (long long)json_integer_value(at->value));
    text = number;
  } else if (!text) {
    reader_refuse(self, at, "an integer, or a string with a name or a formula");
    return NULL;
  }
  expression parsed;
  expression_step steps[EXPRESSION_MAX_TEXT];
  char problem[192];
  if (!expression_parse(text, names, find_constant, self->constants, steps, &parsed, problem,
                        sizeof problem)) {
    reader_report(self, at, "is \"%.64s\": %s", text, problem);
    return NULL;
  }
  const size_t bytes = (size_t)parsed.count * sizeof *steps;
  expression *kept = reader_allocate(self, sizeof *kept + bytes);
  if (kept) {
    *kept = (expression){memcpy(kept + 1, steps, bytes), parsed.count};
  }
  return kept;
}
