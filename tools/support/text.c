#include "text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/utf8.h"

/* Returns the characters written. */
static int put_visibly(FILE *out, const char *at, tn_character c) {
  if (tn_is_printable(c.code)) {
    fwrite(at, 1, (size_t)c.length, out);
    return 1;
  }
  if (c.code == '\n' || c.code == '\t') {
    fputs(c.code == '\n' ? "\\n" : "\\t", out);
    return 2;
  }
  for (int i = 0; i < c.length; i++) {
    fprintf(out, "\\x%02x", (unsigned char)at[i]);
  }
  return 4 * c.length;
}

int text_terminal(FILE *out, const char *text) {
  int width = 0;
  while (text && *text) {
    tn_character c = tn_utf8_decode(text);
    width += put_visibly(out, text, c);
    text += c.length;
  }
  return width;
}

/* Returns the start of the next line, or the end of the text. */
static const char *put_line(FILE *out, const char *text) {
  while (*text && *text != '\n') {
    tn_character c = tn_utf8_decode(text);
    put_visibly(out, text, c);
    text += c.length;
  }
  return text + (*text == '\n');
}

void text_terminal_lines(FILE *out, const char *indent, const char *text) {
  while (text && *text) {
    if (*text != '\n') {
      fputs(indent, out);
    }
    text = put_line(out, text);
    fputc('\n', out);
  }
}

void text_terminal_hanging(FILE *out, const char *indent, const char *text) {
  while (text && *(text = put_line(out, text))) {
    fprintf(out, "\n%s", indent);
  }
}

int text_terminal_format(FILE *out, const char *format, ...) {
  char *text = NULL;
  va_list values;
  va_start(values, format);
  int length = vasprintf(&text, format, values);
  va_end(values);
  if (length < 0) {
    return text_terminal(out, "(out of memory)");
  }
  int width = text_terminal(out, text);
  free(text);
  return width;
}

void text_json(FILE *out, const char *text) {
  fputc('"', out);
  while (text && *text) {
    tn_character c = tn_utf8_decode(text);
    if (c.code == '"' || c.code == '\\') {
      fprintf(out, "\\%c", *text);
    } else if (c.code == '\n') {
      fputs("\\n", out);
    } else if (!tn_is_printable(c.code) || c.code == '<') {
      fprintf(out, "\\u%04x", c.code == TN_UTF8_INVALID ? 0xfffdU : c.code);
    } else {
      fwrite(text, 1, (size_t)c.length, out);
    }
    text += c.length;
  }
  fputc('"', out);
}

void text_xml(FILE *out, const char *text) {
  while (text && *text) {
    tn_character c = tn_utf8_decode(text);
    switch (c.code) {
    case '<': fputs("&lt;", out); break;
    case '>': fputs("&gt;", out); break;
    case '&': fputs("&amp;", out); break;
    case '"': fputs("&quot;", out); break;
    case '\'':
    case '\n':
    case '\t': fprintf(out, "&#%u;", c.code); break;
    default: put_visibly(out, text, c);
    }
    text += c.length;
  }
}

/* Debian's sh lacks $'...', so printf makes the bytes that cannot be shown. Command substitution
 * drops line breaks at its end, so those are written as they are, inside the quotes. */
void text_shell(FILE *out, const char *text) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                              "0123456789_-+=.,:/@%";
  if (text && *text && !text[strspn(text, plain)]) {
    fputs(text, out);
    return;
  }
  fputc('\'', out);
  while (text && *text) {
    tn_character c = tn_utf8_decode(text);
    if (c.code == '\'') {
      fputs("'\\''", out);
    } else if (tn_is_printable(c.code) || c.code == '\n') {
      fwrite(text, 1, (size_t)c.length, out);
    } else {
      fputs("'\"$(printf '", out);
      for (int i = 0; i < c.length; i++) {
        fprintf(out, "\\%03o", (unsigned char)text[i]);
      }
      fputs("')\"'", out);
    }
    text += c.length;
  }
  fputc('\'', out);
}
