#include "common/limits.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

int64_t tn_limits_read_numbers(const char *folder, const char *name, int64_t *out_second) {
  char path[PATH_MAX];
  char text[64] = "";
  const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = (size_t)length < sizeof path ? fopen(path, "re") : NULL;
  if (file) {
    if (!fgets(text, sizeof text, file)) {
      text[0] = '\0';
    }
    fclose(file);
  }
  char *rest = NULL;
  const int64_t first = strtoll(text, &rest, 10);
  if (out_second) {
    *out_second = strtoll(rest, NULL, 10);
  }
  return first;
}

static int64_t tighter(int64_t a, int64_t b) { return a == 0 || (b != 0 && b < a) ? b : a; }

static int64_t cpus_of_folder(const char *folder) {
  int64_t period = 0;
  int64_t quota = tn_limits_read_numbers(folder, "cpu.max", &period);
  if (quota <= 0) {
    quota = tn_limits_read_numbers(folder, "cpu.cfs_quota_us", NULL);
    period = quota > 0 ? tn_limits_read_numbers(folder, "cpu.cfs_period_us", NULL) : 0;
  }
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

static int64_t memory_of_folder(const char *folder) {
  return tighter(tn_limits_read_numbers(folder, "memory.max", NULL),
                 tn_limits_read_numbers(folder, "memory.limit_in_bytes", NULL));
}

/* Walking up also finds a container's limit, which it sees at the root whatever its group's name.
 */
static int64_t of_group(int64_t (*of_folder)(const char *), const char *root, const char *mount,
                        const char *group) {
  char folder[PATH_MAX];
  if ((size_t)snprintf(folder, sizeof folder, "%s%s%s", root, mount, group) >= sizeof folder) {
    return 0;
  }
  char *below_mount = folder + strlen(root) + strlen(mount);
  int64_t limit = of_folder(folder);
  for (char *slash; (slash = strrchr(below_mount, '/'));) {
    *slash = '\0';
    limit = tighter(limit, of_folder(folder));
  }
  return limit;
}

static bool lists(char *controllers, const char *wanted) {
  for (const char *name; (name = strsep(&controllers, ","));) {
    if (strcmp(name, wanted) == 0) {
      return true;
    }
  }
  return false;
}

/* `mount` is a slash and the name of the controller. */
static int64_t tightest(int64_t (*of_folder)(const char *), const char *mount,
                        const char *membership, const char *root) {
  FILE *file = fopen(membership, "re");
  if (!file) {
    return 0;
  }
  int64_t limit = 0;
  char line[PATH_MAX];
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "\n")] = '\0';
    char *group = line;
    strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    if (group && !*controllers) {
      limit = tighter(limit, of_group(of_folder, root, "", group));
    } else if (group && lists(controllers, mount + 1)) {
      limit = tighter(limit, of_group(of_folder, root, mount, group));
    }
  }
  fclose(file);
  return limit;
}

int64_t tn_limits_cpus(const char *membership, const char *root) {
  return tightest(cpus_of_folder, "/cpu", membership, root);
}

int64_t tn_limits_memory(const char *membership, const char *root) {
  return tightest(memory_of_folder, "/memory", membership, root);
}

bool tn_limits_address_space_left(uint64_t *out_bytes) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
    return false;
  }
  const uint64_t mapped =
      (uint64_t)(tn_limits_read_numbers("/proc/self", "statm", NULL) * sysconf(_SC_PAGESIZE));
  *out_bytes = limit.rlim_cur > mapped ? limit.rlim_cur - mapped : 0;
  return true;
}
