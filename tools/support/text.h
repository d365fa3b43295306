/* Writes text that came from a user or a plugin so that it stays text. Any bytes are accepted, and
 * NULL counts as "". What is written is valid UTF-8 with no control characters and no marks that
 * reorder a line. */
#ifndef TENON_SUPPORT_TEXT_H
#define TENON_SUPPORT_TEXT_H

#include <stdio.h>

/* One line for a terminal: other bytes are shown as \n, \t or \xNN. Returns the characters written,
 * for lining up columns. */
int text_terminal(FILE *out, const char *text);
/* The same, but keeps the line breaks, starts each line with `indent` and ends the last one. */
void text_terminal_lines(FILE *out, const char *indent, const char *text);
/* For a message that may go on over several lines: each but the first starts with `indent`, so none
 * can pass for a new message. The last is not ended. */
void text_terminal_hanging(FILE *out, const char *indent, const char *text);
/* Formats, then writes as text_terminal does; so the format cannot hold a line break. */
__attribute__((format(printf, 2, 3))) int text_terminal_format(FILE *out, const char *format, ...);
/* A JSON string, with its quotes. Invalid bytes become U+FFFD. Also safe inside HTML's <script>. */
void text_json(FILE *out, const char *text);
/* XML or HTML, for element text or a quoted attribute. Bytes that XML cannot hold become \xNN. */
void text_xml(FILE *out, const char *text);
/* One word that a POSIX shell reads back as exactly `text`, quoted only if it has to be. */
void text_shell(FILE *out, const char *text);

#endif
