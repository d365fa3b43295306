/* The environment's lists, one variable on each line. The working directory is a folder that run.sh
 * made, and every path is kept inside it. */
#include <ctype.h>
#include <limits.h>
#include <unistd.h>

#include "fuzz.h"

/* Puts the folder before each slash that could start an absolute path. NULL for text that could
 * climb out, or that the dynamic loader or anyone else might expand. */
static char *confine(const char *paths, const char *folder) {
  if (strstr(paths, "..") || strpbrk(paths, "$~")) {
    return NULL;
  }
  char *confined = NULL;
  size_t length = 0;
  FILE *stream = open_memstream(&confined, &length);
  for (const char *at = paths; *at; at++) {
    if (*at == '/' && (at == paths || !isalpha((unsigned char)at[-1]))) {
      fputs(folder, stream);
    }
    fputc(*at, stream);
  }
  fclose(stream);
  return confined;
}

static void use(tenon_runtime *runtime) {
  const tenon_finding *finding;
  for (size_t i = 0; (finding = tenon_finding_at(runtime, i)); i++) {
    bool is_fine = finding->outcome == TENON_FOUND_FOLDER || finding->outcome == TENON_FOUND_LOADED;
    REQUIRE(is_fine || *finding->reason);
  }
  tenon_tensor *out = NULL;
  int32_t value = 0;
  if (tenon_full(runtime, 0, NULL, tenon_scalar_int(7), TENON_INT32, &out, NULL) == TENON_OK) {
    REQUIRE(tenon_tensor_read(out, &value, sizeof value) == TENON_OK && value == 7);
  }
  tenon_tensor_release(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const names[] = {"TENON_BACKEND", "TENON_DENY_KERNELS", "TENON_FALLBACK",
                                      "XPU_STUB_MEMORY"};
  char folder[PATH_MAX];
  REQUIRE(access("made-for-fuzzing", F_OK) == 0 && getcwd(folder, sizeof folder));
  char *text = fuzz_text(data, size), *rest = text;
  char *paths = confine(strsep(&rest, "\n"), folder);
  tenon_config *config = fuzz_config();
  tenon_config_set(config, "TENON_PLUGIN_PATH", paths);
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    tenon_config_set(config, names[i], strsep(&rest, "\n"));
  }
  tenon_runtime *runtime = NULL;
  if (tenon_runtime_create(config, &runtime) == TENON_OK) {
    use(runtime);
    for (size_t i = 0; rest && i < 3; i++) {
      tenon_runtime_set(runtime, names[i], strsep(&rest, "\n"));
      use(runtime);
    }
  }
  tenon_runtime_release(runtime);
  tenon_config_destroy(config);
  free(paths);
  free(text);
  return 0;
}
