#include "loader/trial.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "common/child.h"
#include "loader/discovery.h"
#include "loader/load.h"
#include "loader/trial_cache.h"
#include "loader/trial_protocol.h"

#define SECONDS_TO_END 0.5

/* The process's variables, behind the host's overrides of them. */
static char **environment_for(const tenon_runtime *runtime, tn_arena *arena) {
  size_t count = 1;
  for (const tn_entry *entry = runtime->config.settings; entry; entry = entry->next) {
    count++;
  }
  for (char **variable = environ; variable && *variable; variable++) {
    count++;
  }
  char **list = tn_arena_zeroed(arena, count * sizeof *list);
  if (!list) {
    return NULL;
  }
  size_t used = 0;
  for (const tn_entry *entry = runtime->config.settings; entry; entry = entry->next) {
    list[used] = tn_arena_format(arena, "%s=%s", entry->name, entry->value);
    if (!list[used++]) {
      return NULL;
    }
  }
  for (char **variable = environ; variable && *variable && used + 1 < count; variable++) {
    list[used++] = *variable;
  }
  return list;
}

static tenon_status reject_hung(tn_plugin *plugin, const char *when) {
  return tn_finding_reject(plugin, TENON_FOUND_FAILED,
                           "If it is only slow, raise TENON_PLUGIN_TIMEOUT; else tell its vendor.",
                           "it hung: it timed out, still loading after %g s in %s trial",
                           plugin->runtime->trial_seconds, when);
}

static tenon_status reject_dead(tn_plugin *plugin, int wait_status) {
  tn_text how = {""};
  if (wait_status == -1) {
    tn_text_add(&how, "crashed or exited");
  } else if (WIFSIGNALED(wait_status)) {
    tn_text_add(&how, "crashed with signal %d (%s)", WTERMSIG(wait_status),
                strsignal(WTERMSIG(wait_status)));
  } else {
    tn_text_add(&how, "crashed or exited, with status %d,", WEXITSTATUS(wait_status));
  }
  return tn_finding_reject(plugin, TENON_FOUND_FAILED,
                           "Remove it, or tell its vendor. To debug the load in your own process, "
                           "set TENON_PLUGIN_TIMEOUT=0.",
                           "it %s as it loaded in a trial", how.chars);
}

/* Someone who asks for a backend by name would rather wait than be told of an earlier hang. */
static bool is_selected(const tn_plugin *plugin) {
  const char *selection = plugin->runtime->first_selection;
  tn_word name;
  tn_next_word(&selection, ':', &name);
  tn_text file = {""};
  tn_text_add(&file, "libtenon_%.*s.so", name.length, name.chars);
  return tn_word_is(tn_word_of(file.chars), strrchr(plugin->finding.path, '/') + 1);
}

static tenon_status load_after_trial(tn_plugin *plugin, const tn_trial_record *record) {
  tn_trial_cache_suspend(record);
  const tenon_status status = tn_plugin_load(plugin);
  /* The files that a failed load lacked are not in the record, so it could not notice them come. */
  if (plugin->finding.outcome != TENON_FOUND_FAILED) {
    tn_trial_cache_restore(record);
  }
  return status;
}

static tenon_status try_and_load(tn_plugin *plugin, tn_arena *arena) {
  char **environment = environment_for(plugin->runtime, arena);
  char *helper = tn_arena_format(arena, "%s/tenon-trial", tn_install_folder());
  tn_trial_record *record = tn_arena_take(arena, sizeof *record);
  char *answer = tn_arena_take(arena, TN_TRIAL_ANSWER_BYTES);
  if (!environment || !helper || !record || !answer) {
    return tn_no_memory();
  }
  const tn_trial_verdict verdict = tn_trial_cache_read(record, plugin, environment);
  const char *use_cache = tn_setting(plugin->runtime, "TENON_TRIAL_CACHE");
  if (!use_cache || strcmp(use_cache, "0") != 0) {
    if (verdict == TN_TRIAL_PASSED) {
      return load_after_trial(plugin, record);
    }
    if (verdict == TN_TRIAL_HUNG && !is_selected(plugin)) {
      return reject_hung(plugin, "a recent");
    }
  }
  tn_child child = {0};
  char *arguments[] = {helper, (char *)plugin->finding.path, NULL};
  const int error = tn_child_spawn(&child, helper, arguments, environment);
  if (error == ENOMEM) {
    return tn_no_memory();
  }
  if (error) {
    char text[256];
    return tn_finding_reject(plugin, TENON_FOUND_FAILED,
                             "Reinstall Tenon, or skip trials with TENON_PLUGIN_TIMEOUT=0.",
                             "it could not be tried: %s would not run: %s", helper,
                             strerror_r(error, text, sizeof text));
  }
  const tn_child_outcome outcome =
      tn_child_wait(&child, answer, TN_TRIAL_ANSWER_BYTES, plugin->runtime->trial_seconds);
  if (outcome == TN_CHILD_ANSWERED) {
    answer[TN_TRIAL_ANSWER_BYTES - 1] = '\0';
    tn_child_wait(&child, NULL, 0, SECONDS_TO_END);
  }
  tn_child_stop(&child, SECONDS_TO_END);
  switch (outcome) {
  case TN_CHILD_ANSWERED:
    tn_trial_cache_write(record, TN_TRIAL_PASSED, answer);
    return load_after_trial(plugin, record);
  case TN_CHILD_TIMED_OUT:
    tn_trial_cache_write(record, TN_TRIAL_HUNG, plugin->finding.path);
    return reject_hung(plugin, "its");
  default:
    tn_trial_cache_write(record, TN_TRIAL_UNKNOWN, NULL);
    return reject_dead(plugin, child.status);
  }
}

tenon_status tn_plugin_try_and_load(tn_plugin *plugin) {
  tn_arena arena = {NULL, 0, NULL};
  const tenon_status status = try_and_load(plugin, &arena);
  tn_arena_free(&arena);
  return status;
}
