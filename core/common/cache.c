#include "common/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_DATA = 256 << 20 };

/* The key and the data follow. */
typedef struct entry_header {
  uint64_t key_size, data_size, data_hash;
} entry_header;

uint64_t tn_hash(uint64_t state, const void *data, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) {
    state = (state ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
  }
  return state;
}

bool tn_cache_path(const char *xdg_cache_home, const char *home, const char *kind, const char *name,
                   char out_path[PATH_MAX]) {
  /* The XDG rules count a relative path as unset. */
  const bool use_home = !xdg_cache_home || xdg_cache_home[0] != '/';
  const char *base = use_home ? home : xdg_cache_home;
  if (!base || base[0] != '/' ||
      snprintf(out_path, PATH_MAX, "%s%s/tenon/%s/%016" PRIx64 ".bin", base,
               use_home ? "/.cache" : "", kind,
               tn_hash(TN_HASH_START, name, strlen(name))) >= PATH_MAX) {
    out_path[0] = '\0';
  }
  return out_path[0];
}

bool tn_cache_prepare(const char *path) {
  char folder[PATH_MAX] = "";
  bool exists = false;
  for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
    snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
    exists = mkdir(folder, 0700) == 0 || errno == EEXIST;
  }
  return exists && access(folder, W_OK | X_OK) == 0;
}

void *tn_cache_load(const char *path, const char *key, size_t *out_size, struct stat *out_file) {
  /* Without O_NONBLOCK, a pipe in an entry's place would hang the caller. */
  const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) {
    return NULL;
  }
  entry_header header = {0};
  const size_t key_size = strlen(key);
  const bool fits = fstat(fd, out_file) == 0 && S_ISREG(out_file->st_mode) &&
                    read(fd, &header, sizeof header) == sizeof header &&
                    header.key_size == key_size && header.data_size <= LARGEST_DATA &&
                    (uint64_t)out_file->st_size == sizeof header + key_size + header.data_size;
  const size_t size = header.data_size;
  char *bytes = fits ? malloc(key_size + size + 1) : NULL;
  const bool sound = bytes && read(fd, bytes, key_size + size) == (ssize_t)(key_size + size) &&
                     memcmp(bytes, key, key_size) == 0 &&
                     tn_hash(TN_HASH_START, bytes + key_size, size) == header.data_hash;
  close(fd);
  if (!sound) {
    free(bytes);
    return NULL;
  }
  bytes[key_size + size] = '\0';
  *out_size = size;
  return memmove(bytes, bytes + key_size, size + 1);
}

bool tn_cache_store(const char *path, const char *key, const void *data, size_t size) {
  char draft[PATH_MAX + 8];
  snprintf(draft, sizeof draft, "%s.XXXXXX", path);
  errno = EFBIG;
  const int fd = size <= LARGEST_DATA && tn_cache_prepare(path) ? mkostemp(draft, O_CLOEXEC) : -1;
  if (fd < 0) {
    return false;
  }
  const entry_header header = {strlen(key), size, tn_hash(TN_HASH_START, data, size)};
  errno = ENOSPC; /* a short write sets none */
  const bool whole = write(fd, &header, sizeof header) == sizeof header &&
                     dprintf(fd, "%s", key) >= 0 && write(fd, data, size) == (ssize_t)size;
  if (close(fd) != 0 || !whole || rename(draft, path) != 0) {
    unlink(draft);
    return false;
  }
  return true;
}
