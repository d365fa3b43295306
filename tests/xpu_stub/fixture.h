/* A runtime with the simulated XPU selected, and a record of what it logs. */
#ifndef TENON_TESTS_XPU_STUB_FIXTURE_H
#define TENON_TESTS_XPU_STUB_FIXTURE_H

#include <criterion/criterion.h>
#include <tenon/tenon.h>

#include "plugins/xpu_stub/extension.h"

#define OK(call) cr_assert_eq(call, TENON_OK, "%s: %s", #call, tenon_last_error())

typedef struct fixture {
  tenon_runtime *runtime;
  int logged_errors; /* warnings that name an error of the SDK */
  char report[512];  /* the plugin's last words */
} fixture;

/* Sets one variable for this runtime. */
void fixture_start(fixture *r, const char *name, const char *value);
/* Releases the runtime, and demands that the plugin was unloaded with nothing leaked. */
void fixture_stop(fixture *r);
/* A count of the report, such as "calls". */
long fixture_count(const fixture *r, const char *name);

#endif
