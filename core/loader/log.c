#include "loader/log.h"

#include "base/error.h"
#include "common/utf8.h"

/* A plugin's text must reach a terminal as text. */
static void print_plainly(const char *label, const char *text) {
  char line[TN_MESSAGE_BYTES];
  snprintf(line, sizeof line, "%s", text);
  for (char *at = line; *at;) {
    const tn_character c = tn_utf8_decode(at);
    if (!tn_is_printable(c.code) && c.code != '\n' && c.code != '\t') {
      memset(at, '?', (size_t)c.length);
    }
    at += c.length;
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
