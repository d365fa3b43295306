/* Entries in the user's cache folder. Each holds its whole key and a checksum, and is written whole
 * or not at all, so a reader gets what was stored under that key or nothing. */
#ifndef TENON_COMMON_CACHE_H
#define TENON_COMMON_CACHE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* FNV-1a: it notices accidents, not forgeries. */
#define TN_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t tn_hash(uint64_t state, const void *data, size_t bytes);

/* Gives CACHE/tenon/`kind`/HASH-OF-`name`.bin, from the values of XDG_CACHE_HOME and HOME, which
 * may be NULL. Where there is no cache it fails, and leaves `out_path` empty. */
bool tn_cache_path(const char *xdg_cache_home, const char *home, const char *kind, const char *name,
                   char out_path[PATH_MAX]);
/* Creates the folders above an entry, and says whether it can be written. Sets errno if not. */
bool tn_cache_prepare(const char *path);
/* The data and then a NUL, for the caller to free; or NULL. `out_file` describes the file, if any.
 */
void *tn_cache_load(const char *path, const char *key, size_t *out_size, struct stat *out_file);
/* Sets errno when it fails. */
bool tn_cache_store(const char *path, const char *key, const void *data, size_t size);

#endif
