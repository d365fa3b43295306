#include "lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../report/results.h"

char *kit_read_text(const char *path, problem *why) {
  FILE *file = fopen(path, "re");
  char *text = kit_new(KIT_MAX_FILE_BYTES + 2);
  const size_t length = file ? fread(text, 1, KIT_MAX_FILE_BYTES + 1, file) : 0;
  const int error = !file || ferror(file) ? errno : 0;
  if (file) {
    fclose(file);
  }
  if (error) {
    problem_describe(why, "cannot read %s: %s", path, strerror(error));
  } else if (length > KIT_MAX_FILE_BYTES || strlen(text) != length) {
    problem_describe(why, "%s must be UTF-8 text of at most %d bytes", path, KIT_MAX_FILE_BYTES);
  } else {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? memmove(text, text + 3, length - 2) : text;
  }
  free(text);
  return NULL;
}

char *kit_next_line(char **rest, int *number) {
  for (char *line; (line = strsep(rest, "\n"));) {
    ++*number;
    line += strspn(line, " \t\r");
    for (char *end = line + strlen(line); end > line && strchr(" \t\r", end[-1]);) {
      *--end = '\0';
    }
    if (*line && *line != '#') {
      return line;
    }
  }
  return NULL;
}
