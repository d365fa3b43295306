#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void record(void *user_data, int32_t level, const char *text) {
  fixture *r = user_data;
  if (strstr(text, "report:")) {
    snprintf(r->report, sizeof r->report, "%s", text);
  }
  r->logged_errors += level == TENON_LOG_WARNING && strstr(text, "XPU_ERROR");
}

void fixture_start(fixture *r, const char *name, const char *value) {
  tenon_config *config = NULL;
  *r = (fixture){0};
  OK(tenon_config_create(&config));
  OK(tenon_config_set(config, "TENON_BACKEND", "xpu_stub"));
  OK(tenon_config_set(config, "XPU_STUB_REPORT", "1"));
  OK(tenon_config_set(config, name, value));
  tenon_config_set_log(config, record, r);
  OK(tenon_runtime_create(config, &r->runtime));
  tenon_config_destroy(config);
}

void fixture_stop(fixture *r) {
  tenon_runtime_release(r->runtime);
  cr_assert_eq(fixture_count(r, "leaks"), 0, "%s", r->report);
}

long fixture_count(const fixture *r, const char *name) {
  const char *at = strstr(r->report, name);
  cr_assert_not_null(at, "no %s in the report \"%s\"", name, r->report);
  return strtol(at + strlen(name) + 1, NULL, 10);
}
