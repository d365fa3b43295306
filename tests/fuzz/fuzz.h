/* What the libFuzzer targets share. */
#ifndef TENON_TESTS_FUZZ_H
#define TENON_TESTS_FUZZ_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/tenon.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __LINE__))

_Noreturn static inline void fuzz_fail(const char *condition, int line) {
  fprintf(stderr, "line %d: %s is false; the last error was: %s\n", line, condition,
          tenon_last_error());
  abort();
}

/* A copy with a NUL after it, for free(). */
static inline char *fuzz_text(const uint8_t *data, size_t size) {
  char *text = calloc(size + 1, 1);
  REQUIRE(text);
  memcpy(text, data, size);
  return text;
}

static inline void fuzz_ignore_log(void *user_data, int32_t level, const char *text) {
  (void)user_data, (void)level;
  REQUIRE(strlen(text) > 0);
}

/* Quiet, and with no child process or thread. */
static inline tenon_config *fuzz_config(void) {
  tenon_config *config = NULL;
  REQUIRE(tenon_config_create(&config) == TENON_OK);
  REQUIRE(tenon_config_set(config, "TENON_PLUGIN_TIMEOUT", "0") == TENON_OK);
  REQUIRE(tenon_config_set(config, "TENON_NUM_THREADS", "1") == TENON_OK);
  tenon_config_set_log(config, fuzz_ignore_log, NULL);
  return config;
}

/* One for the life of the process. */
static inline tenon_runtime *fuzz_runtime(void) {
  static tenon_runtime *runtime;
  if (!runtime) {
    tenon_config *config = fuzz_config();
    REQUIRE(tenon_runtime_create(config, &runtime) == TENON_OK);
    tenon_config_destroy(config);
  }
  return runtime;
}

#endif
