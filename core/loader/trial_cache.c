/* A record has a line for each file, with a digest of its identity and times. The key of a pass
 * holds a digest of the environment; that of a hang holds the time limit, and it lapses, since the
 * machine may only have been busy. */
#include "loader/trial_cache.h"

#include <time.h>
#include <unistd.h>

#include "common/cache.h"

enum { HANG_LAPSES_AFTER_SECONDS = 600 };

static unsigned long long file_digest(const char *path) {
  struct stat file;
  if (stat(path, &file) != 0) {
    return 0;
  }
  const uint64_t facts[] = {file.st_dev,         file.st_ino,          file.st_size,
                            file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec,
                            file.st_ctim.tv_nsec};
  unsigned char bytes[sizeof facts];
  return tn_hash(TN_HASH_START, memcpy(bytes, facts, sizeof facts), sizeof bytes);
}

static tn_text key_of(const tn_trial_record *record, tn_trial_verdict verdict) {
  tn_text text = {""};
  if (verdict == TN_TRIAL_PASSED) {
    tn_text_add(&text, TENON_VERSION " passed %llx\n", (unsigned long long)record->environment);
  } else {
    tn_text_add(&text, TENON_VERSION " hung %lld\n", (long long)(record->seconds * 1000));
  }
  return text;
}

static bool holds(const tn_trial_record *record, tn_trial_verdict verdict) {
  size_t size;
  struct stat file;
  char *lines = tn_cache_load(record->path, key_of(record, verdict).chars, &size, &file);
  bool valid =
      lines && (verdict == TN_TRIAL_PASSED ||
                llabs((long long)(time(NULL) - file.st_mtime)) < HANG_LAPSES_AFTER_SECONDS);
  for (char *rest = lines, *path; valid && rest && *rest;) {
    const unsigned long long then = strtoull(strsep(&rest, "\n"), &path, 16);
    valid = *path == ' ' && then && then == file_digest(path + 1);
  }
  free(lines);
  return valid;
}

tn_trial_verdict tn_trial_cache_read(tn_trial_record *record, const tn_plugin *plugin,
                                     char *const *environment) {
  tn_cache_path(tn_setting(plugin->runtime, "XDG_CACHE_HOME"), tn_setting(plugin->runtime, "HOME"),
                "trials", plugin->finding.path, record->path);
  snprintf(record->aside, sizeof record->aside, "%s.aside", record->path);
  record->seconds = plugin->runtime->trial_seconds;
  record->environment = TN_HASH_START;
  for (; *environment; environment++) {
    /* Shells change these two from one command to the next. */
    if (strncmp(*environment, "_=", 2) != 0 && strncmp(*environment, "OLDPWD=", 7) != 0) {
      record->environment = tn_hash(record->environment, *environment, strlen(*environment) + 1);
    }
  }
  return holds(record, TN_TRIAL_PASSED) ? TN_TRIAL_PASSED
         : holds(record, TN_TRIAL_HUNG) ? TN_TRIAL_HUNG
                                        : TN_TRIAL_UNKNOWN;
}

void tn_trial_cache_write(const tn_trial_record *record, tn_trial_verdict verdict,
                          const char *files) {
  char *lines = NULL;
  size_t size = 0;
  FILE *out = record->path[0] && verdict != TN_TRIAL_UNKNOWN ? open_memstream(&lines, &size) : NULL;
  if (!out) {
    unlink(record->path);
    return;
  }
  bool whole = true;
  for (tn_word name; whole && tn_next_word(&files, '\n', &name);) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", name.length, name.chars);
    whole = !name.length || fprintf(out, "%llx %s\n", file_digest(path), path) > 0;
  }
  if (fclose(out) == 0 && whole && lines) {
    tn_cache_store(record->path, key_of(record, verdict).chars, lines, size);
  }
  free(lines);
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
