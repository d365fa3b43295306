#include "settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "machine.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { BASELINE, AVX2, AVX512, PATH_COUNT };
static const char *const path_names[PATH_COUNT] = {"baseline", "avx2", "avx512"};

#ifdef __x86_64__
static const cpu_path *const paths[PATH_COUNT] = {&cpu_path_baseline, &cpu_path_avx2,
                                                  &cpu_path_avx512};

static int best_path(void) {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_F16C)) {
    return BASELINE;
  }
#ifdef CPU_AVX512_IS_EMULATED
  return AVX512;
#else
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                 __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")
             ? AVX512
             : AVX2;
#endif
}
#else
static const cpu_path *const paths[PATH_COUNT] = {&cpu_path_baseline};

static int best_path(void) { return BASELINE; }
#endif

static const cpu_path *read_path(tenon_context *ctx, cpu_device *device) {
  const int best = best_path();
  const char *text = ctx->host->setting(ctx, "TENON_CPU_ISA");
  if (!text || !*text) {
    return paths[best];
  }
  int wanted = 0;
  while (wanted < PATH_COUNT && strcasecmp(text, path_names[wanted]) != 0) {
    wanted++;
  }
  if (wanted <= best) {
    return paths[wanted];
  }
  if (wanted == PATH_COUNT) {
    snprintf(device->bad_setting, sizeof device->bad_setting,
             "TENON_CPU_ISA is \"%.64s\", but it must be baseline, avx2 or avx512", text);
  } else {
    snprintf(device->bad_setting, sizeof device->bad_setting,
             "TENON_CPU_ISA is %s, but this CPU lacks those instructions; the best it runs is %s",
             path_names[wanted], path_names[best]);
  }
  return paths[best];
}

/* Gives -1 if the variable is unset or bad. */
static int64_t read_number(tenon_context *ctx, cpu_device *device, const char *name, int64_t least,
                           int64_t most) {
  const char *text = ctx->host->setting(ctx, name);
  if (!text || !*text) {
    return -1;
  }
  char *rest = NULL;
  errno = 0;
  const int64_t value = strtoll(text, &rest, 10);
  if (errno || rest == text || rest[strspn(rest, " \t\r\n")] || value < least || value > most) {
    snprintf(device->bad_setting, sizeof device->bad_setting,
             "%s is \"%.64s\", but it must be a whole number from %" PRId64 " to %" PRId64, name,
             text, least, most);
    return -1;
  }
  return value;
}

/* Other cores and other guests share the last level, so count on only part of a large one. */
static uint64_t usable_cache_bytes(void) {
  enum { IF_UNKNOWN = 8 << 20, MOST = 32 << 20 };
  const uint64_t bytes = cpu_machine_cache_bytes() / 4 * 3;
  return bytes == 0 ? IF_UNKNOWN : bytes < MOST ? bytes : MOST;
}

/* OpenMP binds the thread that loads it, and threads started from there inherit that. If it is yet
 * to come, the workers keep today's CPUs. If it has been, all that is left is to say so. */
static void mind_openmp(tenon_context *ctx, cpu_threads *threads) {
  const char *variable = cpu_machine_binding_variable();
  if (!variable) {
    return;
  }
  sched_getaffinity(0, sizeof threads->cpus, &threads->cpus);
  const int left = cpu_machine_threads(), before = cpu_machine_threads_before_openmp();
  if (left < before) {
    char text[320];
    snprintf(text, sizeof text,
             "%s is set, and OpenMP has bound this thread to %d of %d CPUs, so Tenon's threads "
             "have no more; unset it, or use Tenon once before loading an OpenMP library such as "
             "PyTorch",
             variable, left, before);
    ctx->host->log(ctx, TENON_LOG_WARNING, text);
  }
}

void cpu_settings_read(tenon_context *ctx, cpu_device *device) {
  device->path = read_path(ctx, device);

  int64_t threads = read_number(ctx, device, "TENON_NUM_THREADS", 1, CPU_MAX_THREADS);
#ifdef CPU_WITHOUT_THREADS
  threads = 1;
#endif
  if (threads != 1) {
    mind_openmp(ctx, &device->threads);
  }
  threads = threads < 0 ? cpu_machine_threads() : threads;
  device->threads.count = threads < CPU_MAX_THREADS ? (int)threads : CPU_MAX_THREADS;

  const int64_t cache = read_number(ctx, device, "TENON_CPU_CACHE_BYTES", 0, INT64_MAX);
  device->cache_bytes = cache < 0 ? usable_cache_bytes() : (uint64_t)cache;
  device->threads.shares_from =
      device->cache_bytes < CPU_WORTH_SHARING ? device->cache_bytes : CPU_WORTH_SHARING;
}
