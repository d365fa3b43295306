#include "loader/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "loader/discovery.h"
#include "loader/load.h"
#include "loader/trial_cache.h"
#include "loader/trial_protocol.h"

typedef struct trial {
  enum { ANSWERED, DIED, TIMED_OUT } end;
  int wait_status; /* -1 if the host took it */
  char answer[TN_TRIAL_ANSWER_BYTES];
} trial;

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

/* Returns 0 or an errno value. */
static int spawn_helper(char *helper, const char *path, char **environment, int answer_fd,
                        pid_t *out_child) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  int error = posix_spawn_file_actions_adddup2(&files, answer_fd, TN_TRIAL_ANSWER_FD);
  for (int fd = 0; fd < TN_TRIAL_ANSWER_FD && !error; fd++) {
    error = posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
  }
  char *arguments[] = {helper, (char *)path, NULL};
  if (!error) {
    error = posix_spawn(out_child, helper, &files, &attributes, arguments, environment);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

/* Takes what the pipe holds, as far as there is room; true once the closing NUL has come. */
static bool take_answer(int fd, trial *result, size_t *length) {
  char chunk[4096];
  for (ssize_t got; (got = read(fd, chunk, sizeof chunk)) > 0;) {
    if (*length + (size_t)got < sizeof result->answer) {
      memcpy(result->answer + *length, chunk, (size_t)got);
      *length += (size_t)got;
    }
    if (chunk[got - 1] == '\0') {
      return true;
    }
  }
  return false;
}

/* The pipe's end proves nothing, as a process that the host or the plugin forked may hold it open.
 * So this also looks at the child every few milliseconds. */
static void await_answer(pid_t child, int fd, double seconds, trial *result) {
  const int64_t deadline = tn_nanoseconds() + (int64_t)(seconds * 1e9);
  size_t length = 0;
  bool gone = false;
  result->wait_status = -1;
  result->end = TIMED_OUT;
  for (struct pollfd ready = {fd, POLLIN, 0}; result->end == TIMED_OUT;) {
    const bool late = tn_nanoseconds() > deadline;
    poll(&ready, !(ready.revents & POLLHUP), ready.revents & POLLHUP ? 1 : 10);
    gone = waitpid(child, &result->wait_status, WNOHANG) != 0;
    if (take_answer(fd, result, &length)) {
      result->end = ANSWERED;
    } else if (gone) {
      result->end = DIED;
    } else if (late) {
      kill(-child, SIGKILL);
      kill(child, SIGKILL);
      break;
    }
  }
  result->answer[length] = '\0';
  /* A child stuck inside a driver may outlast even SIGKILL, so the wait for it is bounded too. */
  for (int tries = 0; !gone && tries < 5000; tries++) {
    gone = waitpid(child, NULL, WNOHANG) != 0;
    if (!gone) {
      usleep(100);
    }
  }
}

/* Returns 0 or an errno value. */
static int run_trial(const tn_plugin *plugin, char *helper, char **environment, trial *result) {
  int ends[2];
  result->end = DIED;
  result->wait_status = -1;
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return errno;
  }
  pid_t child = 0;
  const int error = spawn_helper(helper, plugin->finding.path, environment, ends[1], &child);
  close(ends[1]);
  if (!error) {
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    await_answer(child, ends[0], plugin->runtime->trial_seconds, result);
  }
  close(ends[0]);
  return error;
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
  trial *result = tn_arena_take(arena, sizeof *result);
  if (!environment || !helper || !record || !result) {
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
  const int error = run_trial(plugin, helper, environment, result);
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
  switch (result->end) {
  case ANSWERED:
    tn_trial_cache_write(record, TN_TRIAL_PASSED, result->answer);
    return load_after_trial(plugin, record);
  case TIMED_OUT:
    tn_trial_cache_write(record, TN_TRIAL_HUNG, plugin->finding.path);
    return reject_hung(plugin, "its");
  default:
    tn_trial_cache_write(record, TN_TRIAL_UNKNOWN, NULL);
    return reject_dead(plugin, result->wait_status);
  }
}

tenon_status tn_plugin_try_and_load(tn_plugin *plugin) {
  tn_arena arena = {NULL, 0, NULL};
  const tenon_status status = try_and_load(plugin, &arena);
  tn_arena_free(&arena);
  return status;
}
