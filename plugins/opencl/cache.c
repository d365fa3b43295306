#include "cache.h"

#include <errno.h>
#include <string.h>

#include "common/cache.h"

static bool find_entry(tenon_context *ctx, const char *key, char path[PATH_MAX]) {
  return tn_cache_path(opencl_setting(ctx, "XDG_CACHE_HOME"), opencl_setting(ctx, "HOME"), "opencl",
                       key, path);
}

unsigned char *opencl_cache_load(tenon_context *ctx, const char *key, size_t *out_size) {
  char path[PATH_MAX];
  struct stat file = {0};
  unsigned char *binary =
      find_entry(ctx, key, path) ? tn_cache_load(path, key, out_size, &file) : NULL;
  if (!binary && file.st_mode) {
    opencl_log(ctx, TENON_LOG_DEBUG, "ignored the damaged cache entry %s", path);
  }
  return binary;
}

/* Why the cache cannot be written, with its folder in `folder`; or NULL. */
static const char *find_obstacle(tenon_context *ctx, char folder[PATH_MAX]) {
  if (!find_entry(ctx, "", folder) || tn_cache_prepare(folder)) {
    return NULL;
  }
  *strrchr(folder, '/') = '\0';
  return strerror(errno);
}

bool opencl_cache_prepare(tenon_context *ctx) {
  char folder[PATH_MAX];
  const char *reason = find_obstacle(ctx, folder);
  if (reason) {
    opencl_log(ctx, TENON_LOG_DEBUG, "cannot cache programs in %s: %s", folder, reason);
  }
  return folder[0] && !reason;
}

void opencl_cache_store(tenon_context *ctx, const char *key, const unsigned char *binary,
                        size_t size) {
  char path[PATH_MAX];
  if (find_entry(ctx, key, path) && !tn_cache_store(path, key, binary, size)) {
    opencl_log(ctx, TENON_LOG_DEBUG, "cannot write %s: %s", path, strerror(errno));
  }
}

void opencl_cache_explain(tenon_context *ctx) {
  char folder[PATH_MAX];
  const char *reason = find_obstacle(ctx, folder);
  if (reason) {
    folder[strlen(folder) - strlen("/tenon/opencl")] = '\0';
    opencl_explain(ctx,
                   ". The cache folder %s cannot be written (%s), which stops some drivers: set "
                   "XDG_CACHE_HOME to one that can",
                   folder, reason);
  }
}
