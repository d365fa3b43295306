#include "device/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/lock.h"
#include "base/text.h"
#include "common/clock.h"
#include "loader/log.h"

typedef struct tn_trace {
  int fd;
  unsigned generation; /* a forked child must not write over its parent's events */
  int64_t origin;
  off_t end; /* of the events, under the lists lock; -1 once a write has failed */
} tn_trace;

static const char closing[] = "\n]\n";

/* Takes the file for this runtime alone; fails with EWOULDBLOCK if another has it. */
static int claim(const char *path) {
  const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(fd);
    errno = EWOULDBLOCK;
    return -1;
  }
  return fd;
}

tenon_status tn_trace_open(tenon_runtime *runtime, const char *path) {
  tn_trace *trace = tn_arena_take(&runtime->config.arena, sizeof *trace);
  if (!trace) {
    return tn_no_memory();
  }
  int fd = claim(path);
  for (int other = 1; fd < 0 && errno == EWOULDBLOCK && other < 1000; other++) {
    char numbered[PATH_MAX + 16];
    snprintf(numbered, sizeof numbered, "%.*s.%d", PATH_MAX, path, other);
    fd = claim(numbered);
  }
  tn_text start = {""};
  tn_text_add(
      &start,
      "[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"tenon\"}}%s",
      getpid(), closing);
  const ssize_t length = (ssize_t)strlen(start.chars);
  if (fd < 0 || pwrite(fd, start.chars, (size_t)length, 0) != length ||
      ftruncate(fd, length) != 0) {
    char text[256];
    const char *reason = strerror_r(errno, text, sizeof text);
    if (fd >= 0) {
      close(fd);
    }
    return tn_invalid(
        "TENON_TRACE is '%.500s', but it must be a regular file that can be written: %s", path,
        reason);
  }
  *trace = (tn_trace){fd, tn_fork_generation(), tn_nanoseconds(), length - (off_t)strlen(closing)};
  runtime->trace = trace;
  return TENON_OK;
}

void tn_trace_close(tenon_runtime *runtime) {
  if (runtime->trace) {
    close(runtime->trace->fd);
  }
}

enum { MOST_DETAILS = 8, LONGEST_DETAIL = 400 };

/* Keeps only printable ASCII, so that any plugin's bytes make valid JSON. */
static char *put_string(char *at, const char *text) {
  *at++ = '"';
  for (int i = 0; text[i] && i < LONGEST_DETAIL; i++) {
    if (text[i] == '"' || text[i] == '\\') {
      *at++ = '\\';
    }
    *at++ = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
  }
  *at++ = '"';
  return at;
}

void tn_trace_event(tenon_runtime *runtime, const char *category, const char *name, int64_t start,
                    const char *const *details) {
  tn_trace *trace = runtime->trace;
  if (trace->generation != tn_fork_generation()) {
    return;
  }
  const long long began = start - trace->origin;
  const long long lasted = tn_nanoseconds() - start;
  char event[512 + MOST_DETAILS * (2 * LONGEST_DETAIL + 64)];
  char *at =
      event + snprintf(event, 512,
                       ",\n{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,"
                       "\"ts\":%lld.%03lld,\"dur\":%lld.%03lld,\"args\":{",
                       category, name, getpid(), gettid(), began / 1000, began % 1000,
                       lasted / 1000, lasted % 1000);
  for (int i = 0; details[i] && i < 2 * MOST_DETAILS; i++) {
    if (i) {
      *at++ = i % 2 ? ':' : ',';
    }
    at = put_string(at, details[i]);
  }
  at = stpcpy(stpcpy(at, "}}"), closing);

  bool just_failed = false;
  tn_lists_lock();
  if (trace->end >= 0) {
    const ssize_t length = at - event;
    const off_t tail = (off_t)strlen(closing);
    just_failed = pwrite(trace->fd, event, (size_t)length, trace->end) != length;
    if (just_failed && pwrite(trace->fd, closing, (size_t)tail, trace->end) == tail) {
      (void)!ftruncate(trace->fd, trace->end + tail);
    }
    trace->end = just_failed ? -1 : trace->end + length - tail;
  }
  tn_lists_unlock();
  if (just_failed) {
    tn_log(runtime, TENON_LOG_WARNING, "TENON_TRACE: the file cannot grow, so tracing stops here");
  }
}
