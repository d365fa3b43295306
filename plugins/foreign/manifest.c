/* A manifest's text and its top level. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reader.h"

/* Jansson's own limit is so deep that reaching it could overflow a small thread's stack. */
static bool check_depth(reader *self, const char *text, size_t size) {
  int depth = 0;
  int line = 1;
  bool quoted = false;
  for (size_t i = 0; i < size; i++) {
    line += text[i] == '\n';
    if (text[i] == '"') {
      quoted = !quoted;
    } else if (quoted) {
      i += text[i] == '\\';
    } else if ((text[i] == '[' || text[i] == '{') && ++depth > MANIFEST_MAX_DEPTH) {
      return reader_fail(self, NULL, "line %d: lists and objects nest more than %d deep", line,
                         MANIFEST_MAX_DEPTH);
    } else if (text[i] == ']' || text[i] == '}') {
      depth--;
    }
  }
  return true;
}

static bool is_whole(const json_t *value) {
  const double number = json_real_value(value);
  return json_is_real(value) && fabs(number) <= 0x1p53 && number == (double)(int64_t)number &&
         (number != 0 || !signbit(number));
}

/* JSON has one kind of number, and some writers give every one a point: 101.0 is 101. */
static bool make_whole_numbers_integers(json_t *parent) {
  bool good = true;
  const char *key = NULL;
  size_t index = 0;
  json_t *value = NULL;
  json_object_foreach(parent, key, value) {
    good &= is_whole(value)
                ? !json_object_set_new(parent, key, json_integer((int64_t)json_real_value(value)))
                : make_whole_numbers_integers(value);
  }
  json_array_foreach(parent, index, value) {
    good &= is_whole(value)
                ? !json_array_set_new(parent, index, json_integer((int64_t)json_real_value(value)))
                : make_whole_numbers_integers(value);
  }
  return good;
}

/* Jansson says what it expected. This says what a person or an editor is likely to have done. */
static const char *likely_cause(const json_error_t *error) {
  static const struct {
    const char *symptom, *cause;
  } known[] = {
      {"unable to decode", "; save it as UTF-8"},
      {"invalid escape", "; write a path with /, and any other backslash twice"},
      {"near '/'", "; JSON has no comments, but any object may have a \"comment\" key"},
      {"near '#'", "; JSON has no comments, but any object may have a \"comment\" key"},
      {"string or '}' expected near '}'", "; remove the comma before it"},
      {"unexpected token near ']'", "; remove the comma before it"},
      {"near '''", "; strings take straight double quotes"},
      {"near '\xe2\x80\x9c'", "; strings take straight double quotes"},
      {"near '\xe2\x80\x9d'", "; strings take straight double quotes"},
      {"near '\xc2\xa0'", "; that is a no-break space, so type a plain one"},
      {"near '`'", "; remove the Markdown fence"},
      {"near '\\'", "; save it as plain text"},
  };
  for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
    if (strstr(error->text, known[i].symptom)) {
      return known[i].cause;
    }
  }
  return "";
}

static bool read_json(reader *self, const char *text, size_t size) {
  if (size > MANIFEST_MAX_BYTES) {
    return reader_fail(self, NULL, "a manifest has at most %d bytes", MANIFEST_MAX_BYTES);
  }
  if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
    text += 3;
    size -= 3;
  }
  if (size == 0) {
    return reader_fail(self, NULL, "it is empty");
  }
  if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0 ||
                    !text[0] != !text[1])) {
    return reader_fail(self, NULL, "it looks like UTF-16; save it as UTF-8");
  }
  if (!check_depth(self, text, size)) {
    return false;
  }
  /* When an allocation fails, Jansson reports bad syntax, or drops a character and goes on. So
   * believe only what two readings agree on. */
  json_error_t error;
  json_error_t other_error;
  errno = 0;
  json_t *json = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
  const bool starved = errno == ENOMEM && !json;
  json_t *other = json_loadb(text, size, JSON_REJECT_DUPLICATES, &other_error);
  const bool agreed =
      json ? json_equal(json, other) : !other && error.position == other_error.position;
  json_decref(other);
  self->manifest->json = json;
  if (starved || !agreed || (json && !make_whole_numbers_integers(json))) {
    return reader_out_of_memory(self);
  }
  if (json) {
    return true;
  }
  return reader_fail(self, NULL, "line %d, column %d: not valid JSON: %s%s", error.line,
                     error.column, error.text, likely_cause(&error));
}

static bool read_libraries(reader *self, const place *at) {
  manifest *made = self->manifest;
  const bool several = json_is_array(at->value);
  if (several && !reader_array(self, at, 1, MANIFEST_MAX_LIBRARIES)) {
    return false;
  }
  made->library_count = several ? (int)json_array_size(at->value) : 1;
  for (int i = 0; i < made->library_count; i++) {
    const place entry = several ? place_index(at, (size_t)i) : *at;
    made->libraries[i] = reader_text(self, &entry);
    if (!made->libraries[i]) {
      return false;
    }
  }
  return true;
}

static bool read_constants(reader *self, const place *at) {
  if (at->value &&
      (!json_is_object(at->value) || json_object_size(at->value) > MANIFEST_MAX_CONSTANTS)) {
    reader_refuse(self, at, "an object with up to 1024 names");
    return false;
  }
  const char *name = NULL;
  json_t *value = NULL;
  json_object_foreach(at->value, name, value) {
    const place entry = {at, name, 0, value};
    if (!*name || name[identifier_length(name)]) {
      return reader_fail(self, &entry, "is not spelt like a name in C");
    }
    if (!json_is_integer(value)) {
      reader_refuse(self, &entry, "an integer");
      return false;
    }
  }
  self->constants = at->value;
  return true;
}

static bool read_ops(reader *self, const place *at) {
  manifest *made = self->manifest;
  if (!reader_array(self, at, 1, MANIFEST_MAX_OPS)) {
    return false;
  }
  made->op_count = (int)json_array_size(at->value);
  made->ops = reader_allocate(self, (size_t)made->op_count * sizeof *made->ops);
  for (int i = 0; made->ops && i < made->op_count; i++) {
    const place entry = place_index(at, (size_t)i);
    if (!read_op(self, &entry, &made->ops[i])) {
      return false;
    }
    for (int earlier = 0; earlier < i; earlier++) {
      if (strcmp(made->ops[earlier].schema.name, made->ops[i].schema.name) == 0) {
        const place name = place_key(&entry, "name");
        return reader_fail(self, &name, "%s is the name of ops[%d] too", made->ops[i].schema.name,
                           earlier);
      }
    }
  }
  return made->ops != NULL;
}

static bool read_manifest(reader *self) {
  const place root = {.value = self->manifest->json};
  if (!json_is_object(root.value)) {
    return reader_fail(self, NULL, "it is a list, but must be an object with library and ops");
  }
  const place library = place_key(&root, "library");
  const place constants = place_key(&root, "constants");
  const place ops = place_key(&root, "ops");
  return reader_object(self, &root, "library, constants, ops") && read_libraries(self, &library) &&
         read_constants(self, &constants) && read_ops(self, &ops);
}

tenon_status manifest_parse(const char *text, size_t size, manifest **out_manifest, char *message,
                            size_t capacity) {
  reader self = {.manifest = calloc(1, sizeof(manifest)), .message = message, .capacity = capacity};
  if (!self.manifest) {
    snprintf(message, capacity, "out of memory");
    return TENON_OUT_OF_MEMORY;
  }
  if (!read_json(&self, text, size) || !read_manifest(&self)) {
    manifest_destroy(self.manifest);
    return self.status;
  }
  *out_manifest = self.manifest;
  return TENON_OK;
}

void manifest_destroy(manifest *self) {
  if (self) {
    reader_free_blocks(self->blocks);
    json_decref(self->json);
    free(self);
  }
}
