/* Runtimes whose CPU plugin has settings of the test's choosing. */
#ifndef TENON_TESTS_CPU_RUNTIMES_H
#define TENON_TESTS_CPU_RUNTIMES_H

#include <stdio.h>

#include "ops/fixture.h"

/* NULL leaves a setting at its default. With `cache` "0", even small calls stream and use threads.
 */
typedef struct {
  const char *isa, *threads, *cache;
  const char *plugin; /* a file among the test plugins, to use in place of the bundled one */
} setup;

static inline tenon_runtime *runtime_with(setup wanted) {
  tenon_config *config = NULL;
  tenon_runtime *created = NULL;
  OK(tenon_config_create(&config));
  OK(tenon_config_set(config, "TENON_BACKEND", "cpu"));
  OK(tenon_config_set(config, "TENON_CPU_ISA", wanted.isa));
  OK(tenon_config_set(config, "TENON_NUM_THREADS", wanted.threads));
  OK(tenon_config_set(config, "TENON_CPU_CACHE_BYTES", wanted.cache));
  if (wanted.plugin) {
    char path[4096];
    const char *build = getenv("TENON_TEST_BUILD");
    snprintf(path, sizeof path, "%s/tests/plugins/%s", build ? build : "build", wanted.plugin);
    OK(tenon_config_set(config, "TENON_PLUGIN_TIMEOUT", "0"));
    OK(tenon_config_add_plugin(config, path));
  }
  OK(tenon_runtime_create(config, &created));
  tenon_config_destroy(config);
  return created;
}

/* Whether the CPU device opens; if so, its description must begin with `detail`. */
static inline bool opens_as(tenon_runtime *tried, const char *detail) {
  tenon_device *device = NULL;
  if (tenon_device_get(tried, "cpu", &device) != TENON_OK) {
    return false;
  }
  const char *found = tenon_device_describe(device)->detail;
  cr_assert_eq(strncmp(found, detail, strlen(detail)), 0, "%s, not %s", found, detail);
  return true;
}

#endif
