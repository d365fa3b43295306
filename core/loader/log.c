#include "loader/log.h"

#include "base/error.h"

/* The length of the character at `text`, or 0 for a control code (C0 or C1) or invalid UTF-8. */
static int printable_length(const unsigned char *text) {
  if (*text < 0x80) {
    return (*text >= ' ' && *text != 0x7f) || *text == '\n' || *text == '\t';
  }
  const int length = *text >= 0xf8   ? 0
                     : *text >= 0xf0 ? 4
                     : *text >= 0xe0 ? 3
                     : *text >= 0xc0 ? 2
                                     : 0;
  uint32_t code = *text & (0x7fU >> length);
  for (int i = 1; i < length; i++) {
    if ((text[i] & 0xc0) != 0x80) {
      return 0;
    }
    code = code << 6 | (text[i] & 0x3fU);
  }
  const uint32_t least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  return code >= least && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

/* A plugin's text must reach a terminal as text. */
static void print_plainly(const char *label, const char *text) {
  char line[TN_MESSAGE_BYTES];
  snprintf(line, sizeof line, "%s", text);
  for (char *at = line; *at;) {
    const int length = printable_length((unsigned char *)at);
    if (length) {
      at += length;
    } else {
      *at++ = '?';
    }
  }
  fprintf(stderr, "tenon: %s: %s\n", label, line);
}

void tn_log(const tenon_runtime *runtime, int32_t level, const char *text) {
  if (level != TENON_LOG_WARNING && !runtime->debug) {
    return;
  }
  if (runtime->config.log) {
    runtime->config.log(runtime->config.log_data, level, text);
  } else {
    print_plainly(level == TENON_LOG_WARNING ? "warning" : "debug", text);
  }
}
