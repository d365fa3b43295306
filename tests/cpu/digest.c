/* Runs the seeded cases and prints a digest of each op's results, so that two machines, or a
 * machine and an emulator, can be compared. Usage: digest [ELEMENTS [ROUNDS [OFFSET]]] */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cases/cases.h"

void case_failed(const char *label, const char *what) {
  fprintf(stderr, "%s: %s\n", label, what);
  exit(1);
}

int main(int argc, char **argv) {
  const int64_t elements = argc > 1 ? strtoll(argv[1], NULL, 10) : 3000;
  const int rounds = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 24;
  const int64_t offset = argc > 3 ? strtoll(argv[3], NULL, 10) : 1;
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
      fprintf(stderr, "loaded %s\n", found->name);
    }
  }
  fprintf(stderr, "running on %s\n", tenon_device_describe(device)->detail);
  for (const family *const *op = all_families; *op; op++) {
    printf("%s %016" PRIx64 "\n", (*op)->name, run_family(runtime, offset, *op, elements, rounds));
  }
  tenon_runtime_release(runtime);
  return 0;
}
