/* Usage: digest EVERY FILE [DTYPES]
 * Checks one in EVERY of the kit's small cases (0 for none), and the cases in FILE, on the selected
 * device. Prints a digest of the results, so that a machine and an emulator can be compared.
 * A declined case fails it, unless DIGEST_ALLOWS_DECLINES is set. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "kit.h"

void case_failed(const char *label, const char *what) {
  fprintf(stderr, "%s: %s\n", label, what);
  exit(1);
}

int main(int argc, char **argv) {
  if (argc < 3) {
    case_failed("usage", "digest EVERY FILE [DTYPES]");
  }
  tenon_runtime *runtime = NULL;
  tenon_device *device = NULL;
  if (tenon_runtime_create(NULL, &runtime) || tenon_device_get(runtime, NULL, &device)) {
    case_failed("starting", tenon_last_error());
  }
  const tenon_finding *found = NULL;
  for (size_t i = 0; (found = tenon_finding_at(runtime, i)); i++) {
    if (found->outcome == TENON_FOUND_FAILED) {
      case_failed(found->path, found->reason);
    }
    if (found->outcome == TENON_FOUND_LOADED) {
      fprintf(stderr, "[digest] loaded %s\n", found->name);
    }
  }
  fprintf(stderr, "[digest] running on %s\n", tenon_device_describe(device)->detail);
  tally all = {runtime, .dtypes = argv[3]};
  const int every = (int)strtol(argv[1], NULL, 10);
  if (every > 0) {
    check_sample(&all, every);
  }
  check_file(&all, argv[2]);
  printf("[digest] %" PRId64 " passed, %" PRId64 " declined, sums %016" PRIx64 "\n", all.passed,
         all.declined, all.digest);
  tenon_runtime_release(runtime);
  return all.passed == 0 || (all.declined > 0 && !getenv("DIGEST_ALLOWS_DECLINES"));
}
