#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/cache.h"

/* af63dc4c8601ec8c is FNV-1a of "a". */
Test(cache, only_an_absolute_folder_counts) {
  char path[PATH_MAX];
  cr_assert(tn_cache_path("/x", "/h", "kind", "a", path));
  cr_assert_str_eq(path, "/x/tenon/kind/af63dc4c8601ec8c.bin");
  cr_assert(tn_cache_path("x", "/h", "kind", "a", path));
  cr_assert_str_eq(path, "/h/.cache/tenon/kind/af63dc4c8601ec8c.bin");
  cr_assert_not(tn_cache_path(NULL, "h", "kind", "a", path));
  cr_assert_str_empty(path);
}

Test(cache, a_write_that_fails_leaves_the_old_entry_and_nothing_else) {
  char folder[] = "/tmp/tenon-cache-XXXXXX", path[PATH_MAX];
  cr_assert_not_null(mkdtemp(folder));
  snprintf(path, sizeof path, "%s/entry", folder);
  cr_assert(tn_cache_store(path, "key", "old", 3));
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){32, limit.rlim_max});
  const bool stored = tn_cache_store(path, "key", "past the limit", 14);
  setrlimit(RLIMIT_FSIZE, &limit);
  cr_assert_not(stored);
  struct stat status;
  size_t size;
  cr_assert_null(tn_cache_load(path, "kez", &size, &status));
  char *data = tn_cache_load(path, "key", &size, &status);
  cr_assert_str_eq(data, "old");
  free(data);
  cr_assert(unlink(path) == 0 && rmdir(folder) == 0);
}
