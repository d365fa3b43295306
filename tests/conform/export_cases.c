/* Usage: export-cases FOLDER OP DTYPE...
 * Saves the kit's small cases for the op, with the reference's results, for the peers to redo. */
#include <stdlib.h>
#include <tenon/tenon.h>

#include "conform/ops/ops.h"
#include "conform/run/save.h"

static bool is_small(const kit_case *test) {
  kit_call call;
  if (test->bad || test->refused || test->tiles || test->flight || test->count > 100 ||
      kit_span(test->shape, 0, test->rank) > 1500 || test->width > 100) {
    return false;
  }
  kit_build_call(&call, test);
  const bool launches = kit_call_launches(&call);
  kit_call_release(&call);
  return launches;
}

int main(int argc, char **argv) {
  for (int i = 3; i < argc; i++) {
    kit_plan plan = {argv[2], .seed = 1, .device_count = 1};
    if (tenon_dtype_parse(argv[i], &plan.dtype) != TENON_OK) {
      fprintf(stderr, "%s\n", tenon_last_error());
      return 2;
    }
    kit_make_plan(&plan);
    bool saved = true;
    for (int64_t j = 0; saved && j < plan.count; j++) {
      const kit_planned *planned = &plan.cases[j];
      char path[4096];
      problem why;
      snprintf(path, sizeof path, "%s/%s-%s-%d", argv[1], argv[i], planned->family,
               (int)planned->number);
      saved = !is_small(&planned->test) || kit_save_case(&planned->test, path, &why);
      if (!saved) {
        fprintf(stderr, "%s\n", why.text);
      }
    }
    free(plan.cases);
    if (!saved) {
      return 1;
    }
  }
  return 0;
}
