/* Reading lists of names, and wording messages about them. */
#ifndef TENON_CORE_BASE_TEXT_H
#define TENON_CORE_BASE_TEXT_H

#include "base/macros.h"

/* A bounded string for a message. Functions return one by value, to use within a statement. */
typedef struct tn_text {
  char chars[1024];
} tn_text;

TN_PRINTF(2) void tn_text_add(tn_text *text, const char *format, ...);
/* Adds an item to a list that has commas between its items. */
void tn_text_list(tn_text *text, const char *item);
tn_text tn_shape_text(int64_t rank, const int64_t *shape);

/* Part of a longer string. Print it with "%.*s". */
typedef struct tn_word {
  const char *chars;
  int length;
} tn_word;

tn_word tn_word_of(const char *text);
/* Takes the next entry of a list, without the spaces around it; false at the end. */
bool tn_next_word(const char **cursor, char separator, tn_word *out_word);
/* Ignores the case of ASCII letters, whatever the locale. */
bool tn_word_is(tn_word word, const char *text);

/* Keeps the candidate that is the likeliest meaning of a misspelt name. */
typedef struct tn_guess {
  const char *best;
  int distance;
} tn_guess;

void tn_guess_consider(tn_guess *guess, tn_word typed, const char *candidate);
/* " (did you mean NAME?)", or nothing. */
tn_text tn_guess_text(const tn_guess *guess);

#endif
