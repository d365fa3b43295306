#include "machine.h"

#include <dirent.h>
#include <fenv.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The number after `label` at the start of a line of the file, or -1. */
static int64_t read_number(const char *path, const char *label) {
  FILE *file = fopen(path, "re");
  int64_t number = -1;
  char line[256];
  while (file && number < 0 && fgets(line, sizeof line, file)) {
    if (strncmp(line, label, strlen(label)) == 0) {
      char *end;
      const int64_t value = strtoll(line + strlen(label), &end, 10);
      number = end == line + strlen(label) ? -1 : value;
    }
  }
  if (file) {
    fclose(file);
  }
  return number;
}

bool kit_memory_is_free(uint64_t bytes) {
  const uint64_t trifle = UINT64_C(512) << 20;
  if (bytes < trifle) {
    return true;
  }
  const int64_t available = read_number("/proc/meminfo", "MemAvailable:");
  const int64_t limit = read_number("/sys/fs/cgroup/memory.max", "");
  const int64_t used = read_number("/sys/fs/cgroup/memory.stat", "anon ");
  return (available < 0 || bytes + trifle < (uint64_t)available * 1024) &&
         (limit < 0 || used < 0 || bytes + trifle + (uint64_t)used < (uint64_t)limit);
}

static int64_t count_entries(const char *path) {
  DIR *folder = opendir(path);
  int64_t count = 0;
  while (folder && readdir(folder)) {
    count++;
  }
  if (folder) {
    closedir(folder);
  }
  return count;
}

kit_usage kit_usage_now(void) {
  kit_usage usage = {0};
  usage.threads = count_entries("/proc/self/task");
  usage.descriptors = count_entries("/proc/self/fd");
  usage.mapped_bytes = read_number("/proc/self/status", "VmData:") * 1024;
  usage.resident_bytes = read_number("/proc/self/status", "VmRSS:") * 1024;
#ifdef __GLIBC__
#if __GLIBC_PREREQ(2, 33)
  const struct mallinfo2 heap = mallinfo2();
  usage.heap_bytes = (int64_t)(heap.uordblks + heap.hblkhd);
  usage.mapped_bytes -= (int64_t)(heap.arena + heap.hblkhd);
#endif
#endif
  if (usage.heap_bytes == 0) {
    /* Another allocator is in use, and what it maps for itself cannot be told from a leak. */
    usage.mapped_bytes = 0;
  }
  return usage;
}

static int64_t allowed;

void kit_allow_leak(int64_t bytes) { allowed = bytes; }

static bool describe_growth(const kit_usage *before, const kit_usage *after, int64_t repeats,
                            char *text, size_t size) {
  const int64_t heap = (after->heap_bytes - before->heap_bytes) / repeats;
  const int64_t mapped = (after->mapped_bytes - before->mapped_bytes) / repeats;
  if (after->threads - before->threads >= repeats) {
    snprintf(text, size, "a thread");
  } else if (after->descriptors - before->descriptors >= repeats) {
    snprintf(text, size, "a file descriptor");
  } else if ((heap >= 16 && heap > allowed) || (mapped >= 2048 && mapped > allowed)) {
    snprintf(text, size, "about %" PRId64 " bytes", heap >= 16 && heap > allowed ? heap : mapped);
  } else {
    return false;
  }
  return true;
}

const char *kit_find_leak(bool (*step)(void *state), void *state, int64_t first, int64_t last) {
  static _Thread_local char text[64];
  for (int64_t repeats = first; repeats <= last; repeats *= 2) {
    const kit_usage before = kit_usage_now();
    for (int64_t i = 0; i < repeats; i++) {
      if (!step(state)) {
        return NULL;
      }
    }
    const kit_usage after = kit_usage_now();
    if (!describe_growth(&before, &after, repeats, text, sizeof text)) {
      return NULL;
    }
  }
  return text;
}

#if defined(__x86_64__)
/* The low six bits of MXCSR record past exceptions, and control nothing. */
uint64_t kit_float_mode(void) {
  uint16_t x87;
  __asm__ volatile("fnstcw %0" : "=m"(x87));
  return (uint64_t)x87 << 32 | (__builtin_ia32_stmxcsr() & ~0x3fU);
}

void kit_set_float_mode(uint64_t mode) {
  const uint16_t x87 = (uint16_t)(mode >> 32);
  __asm__ volatile("fnclex; fldcw %0" : : "m"(x87));
  __builtin_ia32_ldmxcsr((uint32_t)mode);
}
#elif defined(__aarch64__)
uint64_t kit_float_mode(void) {
  uint64_t mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void kit_set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
uint64_t kit_float_mode(void) { return (uint64_t)fegetround(); }
void kit_set_float_mode(uint64_t mode) { fesetround((int)mode); }
#endif

void kit_dirty_memory(bool on) {
#ifdef M_PERTURB
  mallopt(M_PERTURB, on ? 0x3c : 0);
#else
  (void)on;
#endif
}

__attribute__((noinline)) void kit_scribble(void) {
  char stack[32 << 10];
  explicit_bzero(stack, sizeof stack);
  void *blocks[96];
  for (size_t i = 0; i < 96; i++) {
    const size_t bytes = i < 64 ? 24 + 16 * i : (i - 62) << 10;
    blocks[i] = malloc(bytes);
    if (blocks[i]) {
      memset(blocks[i], 0x5d, bytes);
    }
    __asm__ volatile("" : : "r"(blocks[i]) : "memory");
  }
  for (size_t i = 0; i < 96; i++) {
    free(blocks[i]);
  }
}
