/* Which characters of a user's or a plugin's text are safe to print. */
#ifndef TENON_COMMON_UTF8_H
#define TENON_COMMON_UTF8_H

#include <stdbool.h>
#include <stdint.h>

enum { TN_UTF8_INVALID = 0x110000 };

typedef struct tn_character {
  uint32_t code; /* TN_UTF8_INVALID for a byte that starts no UTF-8 sequence */
  int length;
} tn_character;

/* The first character of `text`, whatever the process's locale. */
tn_character tn_utf8_decode(const char *text);
/* False for control codes, marks that break or reorder a line, and what XML cannot hold. */
bool tn_is_printable(uint32_t code);

#endif
