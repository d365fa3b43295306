#include "cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_BINARY = 256 << 20 };

/* The key and the binary follow. */
typedef struct entry_header {
  uint64_t key_size;
  uint64_t binary_size;
  uint64_t checksum; /* of the binary */
} entry_header;

/* FNV-1a. */
static uint64_t hash(const void *data, size_t size) {
  uint64_t value = UINT64_C(0xcbf29ce484222325);
  for (size_t i = 0; i < size; i++) {
    value = (value ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
  }
  return value;
}

/* The XDG rules count a relative path as unset. */
static bool find_folder(tenon_context *ctx, char path[PATH_MAX]) {
  const char *base = opencl_setting(ctx, "XDG_CACHE_HOME");
  const char *below = "";
  if (!base || base[0] != '/') {
    base = opencl_setting(ctx, "HOME");
    below = "/.cache";
  }
  return base && base[0] == '/' &&
         snprintf(path, PATH_MAX, "%s%s/tenon/opencl", base, below) < PATH_MAX;
}

static bool find_entry(tenon_context *ctx, const char *key, const char *suffix,
                       char path[PATH_MAX]) {
  char folder[PATH_MAX];
  return find_folder(ctx, folder) && snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".bin%s", folder,
                                              hash(key, strlen(key)), suffix) < PATH_MAX;
}

/* Sets errno when it fails. */
static bool make_writable_folder(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  return (mkdir(path, 0700) == 0 || errno == EEXIST) && access(path, W_OK | X_OK) == 0;
}

static unsigned char *read_entry(FILE *file, const char *key, size_t *out_size) {
  struct stat status;
  entry_header header;
  const size_t key_size = strlen(key);
  if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode) ||
      fread(&header, sizeof header, 1, file) != 1 || header.key_size != key_size ||
      header.binary_size == 0 || header.binary_size > LARGEST_BINARY ||
      (uint64_t)status.st_size != sizeof header + key_size + header.binary_size) {
    return NULL;
  }
  unsigned char *bytes = malloc(most(key_size, header.binary_size));
  if (bytes && fread(bytes, 1, key_size, file) == key_size && memcmp(bytes, key, key_size) == 0 &&
      fread(bytes, header.binary_size, 1, file) == 1 &&
      hash(bytes, header.binary_size) == header.checksum) {
    *out_size = header.binary_size;
    return bytes;
  }
  free(bytes);
  return NULL;
}

unsigned char *opencl_cache_load(tenon_context *ctx, const char *key, size_t *out_size) {
  char path[PATH_MAX];
  /* Without O_NONBLOCK, a pipe in an entry's place would hang the caller. */
  const int descriptor =
      find_entry(ctx, key, "", path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (descriptor < 0) {
    return NULL;
  }
  FILE *file = fdopen(descriptor, "rb");
  if (!file) {
    close(descriptor);
    return NULL;
  }
  unsigned char *binary = read_entry(file, key, out_size);
  fclose(file);
  if (!binary) {
    opencl_log(ctx, TENON_LOG_DEBUG, "ignored the damaged cache entry %s", path);
  }
  return binary;
}

bool opencl_cache_prepare(tenon_context *ctx) {
  char folder[PATH_MAX];
  if (!find_folder(ctx, folder)) {
    return false;
  }
  if (!make_writable_folder(folder)) {
    opencl_log(ctx, TENON_LOG_DEBUG, "cannot cache programs in %s: %s", folder, strerror(errno));
    return false;
  }
  return true;
}

/* Closes the descriptor. */
static bool write_entry(int descriptor, const char *key, const unsigned char *binary, size_t size) {
  FILE *file = fdopen(descriptor, "wb");
  if (!file) {
    close(descriptor);
    return false;
  }
  const entry_header header = {strlen(key), size, hash(binary, size)};
  const bool written = fwrite(&header, sizeof header, 1, file) == 1 && fputs(key, file) >= 0 &&
                       fwrite(binary, size, 1, file) == 1;
  return fclose(file) == 0 && written;
}

void opencl_cache_store(tenon_context *ctx, const char *key, const unsigned char *binary,
                        size_t size) {
  char path[PATH_MAX], draft[PATH_MAX];
  if (size > LARGEST_BINARY || !find_entry(ctx, key, "", path) ||
      !find_entry(ctx, key, ".XXXXXX", draft)) {
    return;
  }
  const int descriptor = mkostemp(draft, O_CLOEXEC);
  if (descriptor < 0 || !write_entry(descriptor, key, binary, size) || rename(draft, path) != 0) {
    opencl_log(ctx, TENON_LOG_DEBUG, "cannot write %s: %s", path, strerror(errno));
    if (descriptor >= 0) {
      unlink(draft);
    }
  }
}

void opencl_cache_explain(tenon_context *ctx) {
  char folder[PATH_MAX];
  if (find_folder(ctx, folder) && !make_writable_folder(folder)) {
    const char *reason = strerror(errno);
    folder[strlen(folder) - strlen("/tenon/opencl")] = '\0';
    opencl_explain(ctx,
                   ". The cache folder %s cannot be written (%s), which stops some drivers: set "
                   "XDG_CACHE_HOME to one that can",
                   folder, reason);
  }
}
