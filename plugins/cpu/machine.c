#include "machine.h"

#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/limits.h"

/* `process` is 0 for the calling thread, or -1 for the whole machine. */
static int usable_cpus(pid_t process) {
  cpu_set_t allowed[8];
  const int64_t cpus = process >= 0 && sched_getaffinity(process, sizeof allowed, allowed) == 0
                           ? CPU_COUNT_S(sizeof allowed, allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
  const int64_t quota = tn_limits_cpus(TN_LIMITS_OF_THIS_PROCESS);
  return (int)(quota && quota < cpus ? quota : cpus > 0 ? cpus : 1);
}

int cpu_machine_threads(void) { return usable_cpus(0); }

const char *cpu_machine_binding_variable(void) {
  static const char *const names[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                      "KMP_AFFINITY"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    const char *value = getenv(names[i]);
    if (value && *value) {
      return strcasecmp(value, "false") == 0 ? NULL : names[i];
    }
  }
  return NULL;
}

static int is_openmp(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  const char *path = library->dlpi_name;
  return strstr(path, "/libgomp") || strstr(path, "/libomp") || strstr(path, "/libiomp");
}

/* The runtime itself is not asked, since that can start it. The parent's CPUs are the best guess.
 */
int cpu_machine_threads_before_openmp(void) {
  return dl_iterate_phdr(is_openmp, NULL) ? usable_cpus(getppid() ? getppid() : -1) : 0;
}

/* sysconf would give the sum over all the dies of a package, which no one core can use. */
uint64_t cpu_machine_cache_bytes(void) {
  static const char *const levels[] = {"index3/size", "index2/size"};
  for (size_t i = 0; i < sizeof levels / sizeof *levels; i++) {
    const int64_t kibibytes =
        tn_limits_read_numbers("/sys/devices/system/cpu/cpu0/cache", levels[i], NULL);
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
