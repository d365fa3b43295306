#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "output_parts.h"

static bool fits(int length) {
  if (length < 0 || length >= PATH_MAX) {
    errno = ENAMETOOLONG;
    return false;
  }
  return true;
}

bool output_copy_path(char to[PATH_MAX], const char *from) {
  return fits(snprintf(to, PATH_MAX, "%s", from));
}

bool output_parent(char parent[PATH_MAX], const char *path) {
  char copy[PATH_MAX];
  return output_copy_path(copy, path) && output_copy_path(parent, dirname(copy));
}

bool output_hidden_name(char name[PATH_MAX], const char *folder) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return fits(snprintf(name, PATH_MAX, "%s/" OUTPUT_HIDDEN_PREFIX "%x-%llx%08lx", folder,
                       (unsigned)getpid(), (long long)now.tv_sec, now.tv_nsec));
}

/* A stream remembers that a write failed but not why. The cause is still in errno if the writer
 * came straight here. */
static bool flush(FILE *stream) {
  if (fflush(stream) == 0 && !ferror(stream)) {
    return true;
  }
  errno = errno ? errno : EIO;
  return false;
}

bool output_close(FILE *stream) {
  bool flushed = flush(stream);
  int cause = errno;
  bool closed = fclose(stream) == 0;
  errno = flushed ? errno : cause;
  return flushed && closed;
}

static bool sync_descriptor(int descriptor) {
  return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP;
}

bool output_sync(int at, const char *name) {
  int descriptor = openat(at, name, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return false;
  }
  bool synced = sync_descriptor(descriptor);
  int cause = errno;
  close(descriptor);
  errno = cause;
  return synced;
}

void output_sync_parent(const char *path) {
  char parent[PATH_MAX];
  if (output_parent(parent, path)) {
    output_sync(AT_FDCWD, parent);
  }
}

bool output_make_folders(const char *path, problem *why) {
  char partial[PATH_MAX];
  bool ok = output_copy_path(partial, path);
  for (size_t end = 1, length = strlen(path); ok && end <= length; end++) {
    if (path[end] == '/' || path[end] == '\0') {
      struct stat status;
      partial[end] = '\0';
      if (mkdir(partial, 0777) != 0) {
        int cause = errno;
        ok = stat(partial, &status) == 0 && S_ISDIR(status.st_mode);
        errno = cause == EEXIST ? ENOTDIR : cause;
      }
      partial[end] = path[end];
    }
  }
  return ok || PROBLEM(why, "cannot create the folder %.4096s: %s", path, strerror(errno));
}

static void descriptor_path(char path[32], int descriptor) {
  snprintf(path, 32, "/proc/self/fd/%d", descriptor);
}

/* A file with no name leaves nothing behind after a kill, but not every file system offers one. */
static int create_temporary(output_file *file) {
  char parent[PATH_MAX], name[PATH_MAX], link[32];
  if (!output_parent(parent, file->target)) {
    return -1;
  }
  int descriptor = open(parent, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor >= 0) {
    descriptor_path(link, descriptor);
    if (access(link, F_OK) == 0) {
      return descriptor;
    }
    close(descriptor);
  }
  if (!output_hidden_name(name, parent)) {
    return -1;
  }
  descriptor = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor >= 0) {
    output_copy_path(file->temporary, name);
  }
  return descriptor;
}

/* Also true of /dev/stdout when the shell sends that to a regular file, which must not be replaced.
 */
static bool is_standard_output(const struct stat *status) {
  struct stat ours;
  return fstat(STDOUT_FILENO, &ours) == 0 && ours.st_dev == status->st_dev &&
         ours.st_ino == status->st_ino;
}

static int open_descriptor(output_file *file) {
  struct stat status;
  bool exists = stat(file->path, &status) == 0;
  if (strcmp(file->path, "-") == 0 || (exists && is_standard_output(&status))) {
    fflush(stdout);
    return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
  }
  const char *slash = strrchr(file->path, '/');
  bool has_file_name = *(slash ? slash + 1 : file->path) != '\0';
  if (exists ? !S_ISREG(status.st_mode) : errno != ENOENT || !has_file_name) {
    return open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
  }
  if (exists ? !realpath(file->path, file->target) : !output_copy_path(file->target, file->path)) {
    return -1;
  }
  int descriptor = create_temporary(file);
  if (descriptor >= 0 && exists) {
    fchmod(descriptor, status.st_mode & 0777);
  }
  return descriptor;
}

static bool give_up(output_file *file, problem *why) {
  problem_describe(why, "cannot write %.4096s: %s", file->path, strerror(errno));
  output_file_discard(file);
  return false;
}

bool output_file_open(output_file *file, const char *path, problem *why) {
  *file = (output_file){.path = path};
  int descriptor = open_descriptor(file);
  if (descriptor < 0) {
    return give_up(file, why);
  }
  file->stream = fdopen(descriptor, "w");
  if (!file->stream) {
    give_up(file, why);
    close(descriptor);
    return false;
  }
  return true;
}

static bool give_name(output_file *file) {
  char parent[PATH_MAX], name[PATH_MAX], link[32];
  descriptor_path(link, fileno(file->stream));
  return output_parent(parent, file->target) && output_hidden_name(name, parent) &&
         linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0 &&
         output_copy_path(file->temporary, name);
}

bool output_file_commit(output_file *file, problem *why) {
  if (!flush(file->stream) || (*file->target && !sync_descriptor(fileno(file->stream))) ||
      (*file->target && !*file->temporary && !give_name(file))) {
    return give_up(file, why);
  }
  bool closed = output_close(file->stream);
  file->stream = NULL;
  if (!closed || (*file->target && rename(file->temporary, file->target) != 0)) {
    return give_up(file, why);
  }
  *file->temporary = '\0';
  if (*file->target) {
    output_sync_parent(file->target);
  }
  return true;
}

void output_file_discard(output_file *file) {
  if (file->stream) {
    fclose(file->stream);
    file->stream = NULL;
  }
  if (*file->temporary) {
    unlink(file->temporary);
    *file->temporary = '\0';
  }
}
