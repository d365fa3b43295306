#include "device/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/resource.h>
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

/* Sets errno when it fails. It stays within the limit on file sizes, to pass which raises a signal.
 */
static bool write_whole(int fd, const char *text, ssize_t length, off_t at) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)(at + length) > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  errno = ENOSPC; /* what a short write means */
  return pwrite(fd, text, (size_t)length, at) == length;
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
  if (fd < 0 || !write_whole(fd, start.chars, length, 0) || ftruncate(fd, length) != 0) {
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

enum { MOST_DETAILS = 12, LONGEST_DETAIL = 400, TIMES_WIDTH = 96 };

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

/* Spaces fill it to `width`, which leaves room for later times. */
static char *put_times(char *at, const tn_trace *trace, tn_trace_times times, int width) {
  const long long began = times.start > trace->origin ? times.start - trace->origin : 0;
  const long long lasted = times.end > times.start ? times.end - times.start : 0;
  char text[TIMES_WIDTH + 1];
  snprintf(text, sizeof text, "\"tid\":%d,\"ts\":%lld.%03lld,\"dur\":%lld.%03lld,\"args\":{%s",
           times.track, began / 1000, began % 1000, lasted / 1000, lasted % 1000,
           times.only_queued ? "\"timed\":\"queueing\"," : "");
  return at + snprintf(at, TIMES_WIDTH + 1, "%-*s", width, text);
}

void tn_trace_retime(tenon_runtime *runtime, int64_t place, tn_trace_times times) {
  char text[TIMES_WIDTH + 1];
  if (place >= 0 && runtime->trace->generation == tn_fork_generation()) {
    put_times(text, runtime->trace, times, TIMES_WIDTH);
    write_whole(runtime->trace->fd, text, TIMES_WIDTH, (off_t)place);
  }
}

int64_t tn_trace_event(tenon_runtime *runtime, const char *category, const char *name,
                       tn_trace_times times, const char *const *details) {
  tn_trace *trace = runtime->trace;
  if (trace->generation != tn_fork_generation()) {
    return -1;
  }
  char event[512 + MOST_DETAILS * (2 * LONGEST_DETAIL + 4)];
  const int head =
      snprintf(event, 256, ",\n{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":%d,", category,
               name, getpid());
  char *at = put_times(event + head, trace, times, times.only_queued ? TIMES_WIDTH : 0);
  for (int i = 0; i < MOST_DETAILS && details[i]; i++) {
    if (i) {
      *at++ = i % 2 ? ':' : ',';
    }
    at = put_string(at, details[i]);
  }
  const ssize_t length = stpcpy(stpcpy(at, "}}"), closing) - event;

  int error = 0;
  tn_lists_lock();
  const off_t start = trace->end;
  if (start >= 0) {
    const off_t tail = (off_t)strlen(closing);
    error = write_whole(trace->fd, event, length, trace->end) ? 0 : errno;
    if (error && write_whole(trace->fd, closing, tail, trace->end)) {
      (void)!ftruncate(trace->fd, trace->end + tail);
    }
    trace->end = error ? -1 : trace->end + length - tail;
  }
  tn_lists_unlock();
  if (error) {
    char reason[256];
    tn_text text = {""};
    tn_text_add(&text, "TENON_TRACE: the file cannot grow, so tracing stops here: %s",
                strerror_r(error, reason, sizeof reason));
    tn_log(runtime, TENON_LOG_WARNING, text.chars);
  }
  return start < 0 || error ? -1 : start + head;
}
