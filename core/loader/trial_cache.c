/* A record is text: a heading, then a line for each file with a digest of its identity and times,
 * then "end". The heading of a pass holds a digest of the environment; that of a hang holds the
 * time limit, and it lapses, since the machine may only have been busy. */
#include "loader/trial_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { HANG_LAPSES_AFTER_SECONDS = 600 };
static const uint64_t digest_start = 0xcbf29ce484222325U;

static uint64_t digest(uint64_t state, const void *data, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) {
    state = (state ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
  }
  return state;
}

static unsigned long long file_digest(const char *path) {
  struct stat file;
  if (stat(path, &file) != 0) {
    return 0;
  }
  const uint64_t facts[] = {file.st_dev,         file.st_ino,          file.st_size,
                            file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
                            file.st_ctim.tv_nsec};
  unsigned char bytes[sizeof facts];
  return digest(digest_start, memcpy(bytes, facts, sizeof facts), sizeof bytes);
}

static tn_text heading(const tn_trial_record *record, tn_trial_verdict verdict) {
  tn_text text = {""};
  if (verdict == TN_TRIAL_PASSED) {
    tn_text_add(&text, TENON_VERSION " passed %llx\n", (unsigned long long)record->environment);
  } else {
    tn_text_add(&text, TENON_VERSION " hung %lld\n", (long long)(record->seconds * 1000));
  }
  return text;
}

static void locate(tn_trial_record *record, const tn_plugin *plugin) {
  const char *cache = tn_setting(plugin->runtime, "XDG_CACHE_HOME");
  const bool use_home = !cache || cache[0] != '/';
  const char *base = use_home ? tn_setting(plugin->runtime, "HOME") : cache;
  const char *path = plugin->finding.path;
  if (!base || base[0] != '/' ||
      snprintf(record->path, sizeof record->path, "%s%s/tenon/trials/%016llx", base,
               use_home ? "/.cache" : "",
               (unsigned long long)digest(digest_start, path, strlen(path))) >= PATH_MAX) {
    record->path[0] = '\0';
  }
  snprintf(record->aside, sizeof record->aside, "%s.aside", record->path);
}

static tn_trial_verdict read_verdict(const tn_trial_record *record, FILE *file) {
  char line[PATH_MAX + 32];
  struct stat written;
  if (fstat(fileno(file), &written) != 0 || !S_ISREG(written.st_mode) ||
      !fgets(line, sizeof line, file)) {
    return TN_TRIAL_UNKNOWN;
  }
  tn_trial_verdict verdict = TN_TRIAL_UNKNOWN;
  if (strcmp(line, heading(record, TN_TRIAL_PASSED).chars) == 0) {
    verdict = TN_TRIAL_PASSED;
  } else if (strcmp(line, heading(record, TN_TRIAL_HUNG).chars) == 0 &&
             llabs((long long)(time(NULL) - written.st_mtime)) < HANG_LAPSES_AFTER_SECONDS) {
    verdict = TN_TRIAL_HUNG;
  }
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "\n")] = '\0';
    if (strcmp(line, "end") == 0) {
      return verdict;
    }
    char *path;
    const unsigned long long then = strtoull(line, &path, 16);
    if (*path != ' ' || !then || then != file_digest(path + 1)) {
      break;
    }
  }
  return TN_TRIAL_UNKNOWN;
}

tn_trial_verdict tn_trial_cache_read(tn_trial_record *record, const tn_plugin *plugin,
                                     char *const *environment) {
  locate(record, plugin);
  record->seconds = plugin->runtime->trial_seconds;
  record->environment = digest_start;
  for (; *environment; environment++) {
    /* Shells change these two from one command to the next. */
    if (strncmp(*environment, "_=", 2) != 0 && strncmp(*environment, "OLDPWD=", 7) != 0) {
      record->environment = digest(record->environment, *environment, strlen(*environment) + 1);
    }
  }
  const int fd = record->path[0] ? open(record->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
  if (!file) {
    if (fd >= 0) {
      close(fd);
    }
    return TN_TRIAL_UNKNOWN;
  }
  const tn_trial_verdict verdict = read_verdict(record, file);
  fclose(file);
  return verdict;
}

static void make_parents(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
}

void tn_trial_cache_write(const tn_trial_record *record, tn_trial_verdict verdict,
                          const char *files) {
  if (!record->path[0]) {
    return;
  }
  if (verdict == TN_TRIAL_UNKNOWN) {
    unlink(record->path);
    return;
  }
  char draft[PATH_MAX + 8];
  snprintf(draft, sizeof draft, "%s.XXXXXX", record->path);
  make_parents(draft);
  const int fd = mkostemp(draft, O_CLOEXEC);
  if (fd < 0) {
    return;
  }
  bool whole = dprintf(fd, "%s", heading(record, verdict).chars) > 0;
  for (tn_word name; whole && tn_next_word(&files, '\n', &name);) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", name.length, name.chars);
    whole = !name.length || dprintf(fd, "%llx %s\n", file_digest(path), path) > 0;
  }
  whole = whole && dprintf(fd, "end\n") > 0;
  if (close(fd) != 0 || !whole || rename(draft, record->path) != 0) {
    unlink(draft);
  }
}

void tn_trial_cache_suspend(const tn_trial_record *record) {
  if (record->path[0]) {
    rename(record->path, record->aside);
  }
}

void tn_trial_cache_restore(const tn_trial_record *record) {
  if (record->path[0]) {
    rename(record->aside, record->path);
  }
}
