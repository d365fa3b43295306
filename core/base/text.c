#include "base/text.h"

#include <limits.h>

void tn_text_add(tn_text *text, const char *format, ...) {
  const size_t used = strlen(text->chars);
  va_list values;
  va_start(values, format);
  vsnprintf(text->chars + used, sizeof text->chars - used, format, values);
  va_end(values);
}

void tn_text_list(tn_text *text, const char *item) {
  tn_text_add(text, "%s%s", text->chars[0] ? ", " : "", item);
}

tn_text tn_shape_text(int64_t rank, const int64_t *shape) {
  tn_text text = {"["};
  for (int64_t axis = 0; axis < rank; axis++) {
    tn_text_add(&text, "%s%lld", axis ? ", " : "", (long long)shape[axis]);
  }
  tn_text_add(&text, "]");
  return text;
}

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static int lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

static tn_word trimmed(const char *first, const char *end) {
  while (first < end && is_space(*first)) {
    first++;
  }
  while (first < end && is_space(end[-1])) {
    end--;
  }
  return (tn_word){first, end - first > INT_MAX ? INT_MAX : (int)(end - first)};
}

tn_word tn_word_of(const char *text) { return trimmed(text, text + strlen(text)); }

bool tn_next_word(const char **cursor, char separator, tn_word *out_word) {
  if (!*cursor) {
    return false;
  }
  const char *end = strchrnul(*cursor, separator);
  *out_word = trimmed(*cursor, end);
  *cursor = *end ? end + 1 : NULL;
  return true;
}

bool tn_word_is(tn_word word, const char *text) {
  for (int i = 0; i < word.length; i++) {
    if (!text[i] || lower(word.chars[i]) != lower(text[i])) {
      return false;
    }
  }
  return text[word.length] == '\0';
}

enum { LONGEST_GUESS = 63 };

static int edit_distance(tn_word typed, const char *name) {
  int row[LONGEST_GUESS + 1] = {0};
  for (int i = 0; i <= typed.length; i++) {
    row[i] = i;
  }
  for (; *name; name++) {
    int diagonal = row[0]++;
    for (int i = 1; i <= typed.length; i++) {
      const int changed = diagonal + (lower(typed.chars[i - 1]) != lower(*name));
      const int shifted = 1 + (row[i] < row[i - 1] ? row[i] : row[i - 1]);
      diagonal = row[i];
      row[i] = changed < shifted ? changed : shifted;
    }
  }
  return row[typed.length];
}

void tn_guess_consider(tn_guess *guess, tn_word typed, const char *candidate) {
  if (typed.length < 1 || typed.length > LONGEST_GUESS) {
    return;
  }
  const int distance = edit_distance(typed, candidate);
  if (distance <= 1 + typed.length / 4 && distance < typed.length &&
      (!guess->best || distance < guess->distance)) {
    *guess = (tn_guess){candidate, distance};
  }
}

tn_text tn_guess_text(const tn_guess *guess) {
  tn_text text = {""};
  if (guess->best) {
    tn_text_add(&text, " (did you mean %s?)", guess->best);
  }
  return text;
}
