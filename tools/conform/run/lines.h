/* The kit's own input files: lines of text, where # starts a comment line. */
#ifndef TENON_KIT_LINES_H
#define TENON_KIT_LINES_H

#include "support/problem.h"

#define KIT_MAX_FILE_BYTES (1 << 20)

/* Ends the message about a first row that makes no sense. */
#define KIT_TITLE_ADVICE "; if the line is a heading, start it with #"

/* The file's text, less any byte order mark, for free(); or NULL. */
char *kit_read_text(const char *path, problem *why);
/* Cuts out the next line that says something, trimmed, and counts the lines passed. */
char *kit_next_line(char **rest, int *number);
/* Cuts out the line's next cell, less its quotes and outer spaces; NULL past the last. */
char *kit_next_cell(char **rest, const char *separators);
/* What lies between the cells of a line of column titles. */
const char *kit_separator_of(const char *line);

#endif
