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
  } else if (length <= KIT_MAX_FILE_BYTES && strlen(text) != length) {
    problem_describe(why, "%s holds zero bytes, as UTF-16 and workbooks do; save it as UTF-8 text",
                     path);
  } else if (length > KIT_MAX_FILE_BYTES) {
    problem_describe(why, "%s must be UTF-8 text of at most %d bytes", path, KIT_MAX_FILE_BYTES);
  } else {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? memmove(text, text + 3, length - 2) : text;
  }
  free(text);
  return NULL;
}

/* Spaces that do not break, as text from a page or a spreadsheet has them, are spaces. */
static void blank_hard_spaces(char *line) {
  for (char *at = line; (at = strstr(at, "\xc2\xa0"));) {
    at[0] = at[1] = ' ';
  }
}

/* The quote that ends the cell which opens at `at`, or NULL if that is no quoted cell. */
static char *closing_quote(const char *line, char *at) {
  if (*at != '"' || (at > line && !strchr("\t,;", at[-1]))) {
    return NULL;
  }
  while ((at = strchr(at + 1, '"')) && at[1] == '"') {
    at++;
  }
  return at && strchr("\t,;\r\n", at[1]) ? at : NULL;
}

/* Line breaks within a quoted cell become spaces, and are counted. */
static char *end_of_row(char *line, int *number) {
  const bool is_comment = line[strspn(line, " \t")] == '#';
  char *at = line;
  for (; *at && !strchr("\r\n", *at); at++) {
    for (const char *end = is_comment ? NULL : closing_quote(line, at); end && at < end; at++) {
      if (strchr("\r\n", *at)) {
        *number += at[0] == '\n' || at[1] != '\n';
        *at = ' ';
      }
    }
  }
  return at;
}

char *kit_next_line(char **rest, int *number) {
  while (*rest) {
    char *line = *rest, *end = end_of_row(line, number);
    *rest = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
    *end = '\0';
    ++*number;
    blank_hard_spaces(line);
    while (end > line && strchr(" \t", end[-1])) {
      *--end = '\0';
    }
    const char *first = line + strspn(line, " \t,;\"");
    /* sep= is a hint to spreadsheets, and ``` a Markdown fence. */
    if (*first && *first != '#' && strncmp(first, "sep=", 4) != 0 &&
        strncmp(first, "```", 3) != 0) {
      return line + strspn(line, " ");
    }
  }
  return NULL;
}

char *kit_next_cell(char **rest, const char *separators) {
  if (!*rest) {
    return NULL;
  }
  char *from = *rest + strspn(*rest, strchr(separators, ' ') ? " \t" : " "), *cell = from,
       *to = from;
  for (bool quoted = false, opens = *from == '"'; *from && (quoted || !strchr(separators, *from));
       from++) {
    if (opens && *from == '"' && !(quoted && from[1] == '"')) {
      quoted = !quoted;
    } else {
      from += quoted && *from == '"';
      /* A wildcard such as [8,6] stays whole. */
      const size_t span = *from == '[' ? strcspn(from, "] \t\"") : 0;
      for (const char *end = from + (from[span] == ']' ? span : 0); from < end;) {
        *to++ = *from++;
      }
      *to++ = *from;
    }
  }
  *rest = *from ? from + 1 : NULL;
  while (to > cell && to[-1] == ' ') {
    to--;
  }
  *to = '\0';
  return cell;
}

const char *kit_separator_of(const char *line) {
  return strchr(line, '\t') ? "\t" : strchr(line, ';') ? ";" : strchr(line, ',') ? "," : " ";
}
