#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "output_parts.h"

/* ---- Signals ---- */

static const int held_signals[] = {SIGINT, SIGTERM, SIGHUP};
enum { HELD_COUNT = sizeof held_signals / sizeof *held_signals };
static struct sigaction earlier_actions[HELD_COUNT];
static volatile sig_atomic_t pending_signal;

static void note_signal(int number) { pending_signal = number; }

/* A handler and not a mask, since a driver's threads would take a signal that this one blocks. */
static void hold_signals(void) {
  const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  pending_signal = 0;
  for (size_t i = 0; i < HELD_COUNT; i++) {
    sigaction(held_signals[i], NULL, &earlier_actions[i]);
    if (earlier_actions[i].sa_handler != SIG_IGN) {
      sigaction(held_signals[i], &action, NULL);
    }
  }
}

static void release_signals(void) {
  for (size_t i = 0; i < HELD_COUNT; i++) {
    sigaction(held_signals[i], &earlier_actions[i], NULL);
  }
  if (pending_signal) {
    raise(pending_signal);
  }
}

/* ---- The stage ---- */

static int open_folder(int at, const char *name) {
  return openat(at, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int is_entry(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int is_hidden_stage(const struct dirent *entry) {
  return strncmp(entry->d_name, OUTPUT_HIDDEN_PREFIX, strlen(OUTPUT_HIDDEN_PREFIX)) == 0;
}

typedef struct listing {
  struct dirent **entries;
  int count; /* negative after a failure */
} listing;

static listing list(int at, const char *name, int (*wanted)(const struct dirent *)) {
  listing found = {NULL, 0};
  found.count = scandirat(at, name, &found.entries, wanted, alphasort);
  return found;
}

static void listing_free(listing *found) {
  for (int i = 0; i < found->count; i++) {
    free(found->entries[i]);
  }
  free(found->entries);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  remove(path);
  return 0;
}

static void remove_tree(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

/* A writer locks its stage before it puts anything there, so one that has contents and no lock has
 * lost its writer. */
static void sweep(const char *place) {
  listing stages = list(AT_FDCWD, place, is_hidden_stage);
  for (int i = 0; i < stages.count; i++) {
    char path[PATH_MAX + NAME_MAX + 2];
    snprintf(path, sizeof path, "%s/%s", place, stages.entries[i]->d_name);
    int stage = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (stage >= 0) {
      listing contents = list(stage, ".", is_entry);
      if (contents.count > 0 && flock(stage, LOCK_EX | LOCK_NB) == 0) {
        remove_tree(path);
      }
      listing_free(&contents);
      close(stage);
    }
  }
  listing_free(&stages);
}

static bool cannot_write(const output_folder *folder, const char *name, problem *why) {
  return PROBLEM(why, "cannot write %.4096s%s%.1024s: %s", folder->path, *name ? "/" : "", name,
                 strerror(errno));
}

static bool already_exists(const output_folder *folder, problem *why) {
  return PROBLEM(why, "%.4096s already exists, and is left as it is", folder->path);
}

bool output_folder_open(output_folder *folder, const char *path, bool must_be_new, problem *why) {
  *folder = (output_folder){.path = path, .stage_descriptor = -1, .must_be_new = must_be_new};
  struct stat status;
  bool exists = lstat(path, &status) == 0;
  if (exists && must_be_new) {
    return already_exists(folder, why);
  }
  if (exists && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))) {
    return PROBLEM(why, "cannot write into %.4096s: it exists, and is not a folder", path);
  }
  char place[PATH_MAX];
  if (!(exists ? output_copy_path(place, path) : output_parent(place, path)) ||
      !output_hidden_name(folder->stage, place)) {
    return cannot_write(folder, "", why);
  }
  if (!output_make_folders(place, why)) {
    return false;
  }
  sweep(place);
  hold_signals();
  if (mkdir(folder->stage, 0777) != 0) {
    cannot_write(folder, "", why);
    release_signals();
    return false;
  }
  folder->stage_descriptor = open_folder(AT_FDCWD, folder->stage);
  if (folder->stage_descriptor < 0) {
    cannot_write(folder, "", why);
    output_folder_discard(folder);
    return false;
  }
  flock(folder->stage_descriptor, LOCK_EX);
  return true;
}

bool output_folder_add_folder(output_folder *folder, const char *name, problem *why) {
  return mkdirat(folder->stage_descriptor, name, 0777) == 0 || cannot_write(folder, name, why);
}

FILE *output_folder_add_file(output_folder *folder, const char *name, problem *why) {
  int descriptor =
      openat(folder->stage_descriptor, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  folder->file_count++;
  FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
  if (!stream) {
    cannot_write(folder, name, why);
    if (descriptor >= 0) {
      close(descriptor);
    }
  }
  return stream;
}

bool output_folder_close_file(output_folder *folder, FILE *stream, const char *name, problem *why) {
  return (output_close(stream) || cannot_write(folder, name, why)) &&
         (!pending_signal || PROBLEM(why, "interrupted"));
}

void output_folder_discard(output_folder *folder) {
  remove_tree(folder->stage);
  if (folder->stage_descriptor >= 0) {
    close(folder->stage_descriptor);
  }
  release_signals();
}

/* ---- The commit ---- */

static int sync_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return output_sync(AT_FDCWD, path) ? 0 : errno;
}

/* Each sync is a trip to the disk, so for many files one of the whole file system is quicker. */
static bool sync_stage(const output_folder *folder) {
  enum { MOST_ONE_BY_ONE = 256 };
  if (folder->file_count > MOST_ONE_BY_ONE) {
    return syncfs(folder->stage_descriptor) == 0;
  }
  int outcome = nftw(folder->stage, sync_entry, 8, FTW_DEPTH | FTW_PHYS);
  errno = outcome > 0 ? outcome : errno;
  return outcome == 0;
}

/* A file and not the folder itself, which NFS cannot lock and a script may hold around us. */
static const char lock_name[] = OUTPUT_HIDDEN_PREFIX "lock";

/* Waits until no other writer is committing. Each removes the file before it lets go, so only the
 * lock of a file that still has the name counts. A file system with no locks gives no turns. */
static int take_turn(int target) {
  while (!pending_signal) {
    int lock = openat(target, lock_name, O_CREAT | O_RDWR | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (lock < 0 && errno == EACCES) { /* another user's */
      lock = openat(target, lock_name, O_CREAT | O_RDONLY | O_NOFOLLOW | O_CLOEXEC, 0666);
    }
    if (lock < 0) {
      return -1;
    }
    struct stat held, named;
    if (flock(lock, LOCK_EX | LOCK_NB) != 0
            ? errno != EWOULDBLOCK
            : fstat(lock, &held) == 0 && fstatat(target, lock_name, &named, 0) == 0 &&
                  held.st_ino == named.st_ino) {
      return lock;
    }
    close(lock);
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  }
  errno = EINTR;
  return -1;
}

static void end_turn(int target, int lock) {
  if (lock >= 0) {
    unlinkat(target, lock_name, 0);
    close(lock);
  }
}

/* Links the user's own files from the subfolder that is about to go into the one that replaces it.
 */
static bool keep_other_files(const output_folder *folder, int target, const char *name,
                             problem *why) {
  listing old = list(target, name, is_entry);
  bool ok = old.count >= 0 || cannot_write(folder, name, why);
  for (int i = 0; ok && i < old.count; i++) {
    char path[2 * NAME_MAX + 2];
    struct stat status;
    snprintf(path, sizeof path, "%s/%s", name, old.entries[i]->d_name);
    bool is_folder =
        fstatat(target, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
    if (!is_folder && folder->is_stale && folder->is_stale(old.entries[i]->d_name)) {
      continue;
    }
    if (is_folder ||
        (linkat(target, path, folder->stage_descriptor, path, 0) != 0 && errno != EEXIST)) {
      ok = PROBLEM(why,
                   "replacing %.2048s/%s would lose %s, which is no output; move that away, "
                   "or write to another folder",
                   folder->path, name, old.entries[i]->d_name);
    }
  }
  listing_free(&old);
  return ok && (output_sync(folder->stage_descriptor, name) || cannot_write(folder, name, why));
}

/* Readies a staged entry to take the place of what the target has under its name. */
static bool prepare(const output_folder *folder, int target, const char *name, problem *why) {
  struct stat old, staged;
  if (fstatat(target, name, &old, AT_SYMLINK_NOFOLLOW) != 0) {
    return errno == ENOENT || cannot_write(folder, name, why);
  }
  if (S_ISLNK(old.st_mode)) {
    return true;
  }
  if (fstatat(folder->stage_descriptor, name, &staged, 0) != 0) {
    return cannot_write(folder, name, why);
  }
  if ((old.st_mode & S_IFMT) != (staged.st_mode & S_IFMT)) {
    return PROBLEM(why, "cannot replace %.4096s/%s: it is not a %s", folder->path, name,
                   S_ISDIR(staged.st_mode) ? "folder" : "regular file");
  }
  if (S_ISDIR(old.st_mode) && !keep_other_files(folder, target, name, why)) {
    return false;
  }
  fchmodat(folder->stage_descriptor, name, (old.st_mode & 0777) | (staged.st_mode & S_IRWXU), 0);
  return true;
}

/* Swaps the entries of that name in two folders, one of which may lack it. So it undoes itself. */
static bool exchange(int stage, int target, const char *name) {
  static const char aside[] = OUTPUT_HIDDEN_PREFIX "old";
  struct stat status;
  if (fstatat(target, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return renameat(stage, name, target, name) == 0;
  }
  if (fstatat(stage, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return renameat(target, name, stage, name) == 0;
  }
  if (renameat2(stage, name, target, name, RENAME_EXCHANGE) == 0) {
    return true;
  }
  /* NFS, for one, cannot exchange. */
  if (renameat(target, name, stage, aside) != 0) {
    return false;
  }
  bool moved = renameat(stage, name, target, name) == 0;
  int cause = errno;
  renameat(stage, aside, moved ? stage : target, name);
  errno = cause;
  return moved;
}

static bool merge(const output_folder *folder, problem *why) {
  int target = open_folder(AT_FDCWD, folder->path), stage = folder->stage_descriptor;
  if (target < 0) {
    return cannot_write(folder, "", why);
  }
  listing staged = list(stage, ".", is_entry);
  int lock = staged.count < 0 ? -1 : take_turn(target);
  bool ok = lock >= 0 || cannot_write(folder, "", why);
  for (int i = 0; ok && i < staged.count; i++) {
    ok = prepare(folder, target, staged.entries[i]->d_name, why);
  }
  for (int i = 0; ok && i < staged.count; i++) {
    if (!exchange(stage, target, staged.entries[i]->d_name)) {
      ok = cannot_write(folder, staged.entries[i]->d_name, why);
      for (int undone = 0; undone < i; undone++) {
        exchange(stage, target, staged.entries[undone]->d_name);
      }
    }
  }
  end_turn(target, lock);
  fsync(target);
  listing_free(&staged);
  close(target);
  return ok;
}

static bool publish(const output_folder *folder, problem *why) {
  struct stat status;
  if (lstat(folder->path, &status) != 0) {
    if (rename(folder->stage, folder->path) == 0) {
      output_sync_parent(folder->path);
      return true;
    }
    if (errno != EEXIST && errno != ENOTEMPTY) {
      return cannot_write(folder, "", why);
    }
  }
  return folder->must_be_new ? already_exists(folder, why) : merge(folder, why);
}

bool output_folder_commit(output_folder *folder, problem *why) {
  bool ok = (pending_signal || sync_stage(folder) || cannot_write(folder, "", why)) &&
            (pending_signal ? PROBLEM(why, "interrupted") : publish(folder, why));
  output_folder_discard(folder);
  return ok;
}
