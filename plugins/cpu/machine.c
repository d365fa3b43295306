#include "machine.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reads up to two numbers from the start of a file. One that is missing, or is "max", gives 0. */
static int64_t read_numbers(const char *folder, const char *name, int64_t *out_second) {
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

static int64_t quota_of_folder(const char *folder) {
  int64_t period = 0;
  int64_t quota = read_numbers(folder, "cpu.max", &period);
  if (quota <= 0) {
    quota = read_numbers(folder, "cpu.cfs_quota_us", NULL);
    period = quota > 0 ? read_numbers(folder, "cpu.cfs_period_us", NULL) : 0;
  }
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

/* Walking up also finds a container's quota, which it sees at the root whatever its group's name.
 */
static int64_t quota_of_group(const char *root, const char *mount, const char *group) {
  char folder[PATH_MAX];
  if ((size_t)snprintf(folder, sizeof folder, "%s%s%s", root, mount, group) >= sizeof folder) {
    return 0;
  }
  char *below_mount = folder + strlen(root) + strlen(mount);
  int64_t cpus = quota_of_folder(folder);
  for (char *slash; (slash = strrchr(below_mount, '/'));) {
    *slash = '\0';
    cpus = tighter(cpus, quota_of_folder(folder));
  }
  return cpus;
}

static bool names_cpu(char *controllers) {
  for (const char *name; (name = strsep(&controllers, ","));) {
    if (strcmp(name, "cpu") == 0) {
      return true;
    }
  }
  return false;
}

int64_t cpu_machine_quota(const char *membership, const char *root) {
  FILE *file = fopen(membership, "re");
  if (!file) {
    return 0;
  }
  int64_t cpus = 0;
  char line[PATH_MAX];
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "\n")] = '\0';
    char *group = line;
    strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    if (group && !*controllers) {
      cpus = tighter(cpus, quota_of_group(root, "", group));
    } else if (group && names_cpu(controllers)) {
      cpus = tighter(cpus, quota_of_group(root, "/cpu", group));
    }
  }
  fclose(file);
  return cpus;
}

int cpu_machine_threads(void) {
  cpu_set_t allowed[8];
  const int64_t cpus = sched_getaffinity(0, sizeof allowed, allowed) == 0
                           ? CPU_COUNT_S(sizeof allowed, allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
  return (int)tighter(cpus > 0 ? cpus : 1,
                      cpu_machine_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}

/* sysconf would give the sum over all the dies of a package, which no one core can use. */
uint64_t cpu_machine_cache_bytes(void) {
  static const char *const levels[] = {"index3/size", "index2/size"};
  for (size_t i = 0; i < sizeof levels / sizeof *levels; i++) {
    const int64_t kibibytes = read_numbers("/sys/devices/system/cpu/cpu0/cache", levels[i], NULL);
    if (kibibytes > 0) {
      return (uint64_t)kibibytes << 10;
    }
  }
  return 0;
}

uint64_t cpu_machine_memory_bytes(void) {
  const long pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

void cpu_machine_name(char *name, size_t capacity) {
  snprintf(name, capacity, "CPU");
  FILE *file = fopen("/proc/cpuinfo", "re");
  if (!file) {
    return;
  }
  char line[256];
  while (fgets(line, sizeof line, file)) {
    const char *value = strstr(line, ": ");
    if (value && strncmp(line, "model name", strlen("model name")) == 0) {
      snprintf(name, capacity, "%.*s", (int)strcspn(value + 2, "\n"), value + 2);
      break;
    }
  }
  fclose(file);
}
