/* The kit's own input files: lines of text, where # starts a comment line. */
#ifndef TENON_KIT_LINES_H
#define TENON_KIT_LINES_H

#include "support/problem.h"

#define KIT_MAX_FILE_BYTES (1 << 20)

/* The file's text, less any byte order mark, for free(); or NULL. */
char *kit_read_text(const char *path, problem *why);
/* Cuts out the next line that says something, trimmed, and counts the lines passed. */
char *kit_next_line(char **rest, int *number);

#endif
