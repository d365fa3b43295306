/* What every part of the core uses: errors, locks that survive fork, arenas and text. */
#ifndef TENON_CORE_BASE_H
#define TENON_CORE_BASE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/plugin.h>
#include <tenon/tenon.h>

#define TN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* The size of a struct that ends with `field`: its size in the release that added that field. */
#define TN_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))
#define TN_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

#define TN_TRY(call)                                                                               \
  do {                                                                                             \
    const tenon_status tried = (call);                                                             \
    if (tried != TENON_OK) {                                                                       \
      return tried;                                                                                \
    }                                                                                              \
  } while (0)

/* ---- error.c ---- */

/* Room for a device compiler's log. */
#define TN_MESSAGE_BYTES 8192

/* Sets this thread's message. An argument may be tenon_last_error(), to add to it. */
TN_PRINTF(1) __attribute__((cold)) void tn_set_error(const char *format, ...);

/* Macros, so that static analysis sees which status comes back. */
#define tn_fail(status, ...) (tn_set_error(__VA_ARGS__), (status))
#define tn_invalid(...) tn_fail(TENON_INVALID_ARGUMENT, __VA_ARGS__)
#define tn_no_memory() tn_fail(TENON_OUT_OF_MEMORY, "out of host memory")

#define TN_REQUIRE(pointer)                                                                        \
  do {                                                                                             \
    if (!(pointer)) {                                                                              \
      return tn_invalid("%s: %s is NULL, but it is required", __func__, #pointer);                 \
    }                                                                                              \
  } while (0)

/* ---- lock.c ---- */

/* The one lock for short work on shared lists. It is held across fork, so what it guards is whole
 * in the child. Nothing that holds it takes another lock or calls a plugin or the host. */
void tn_lists_lock(void);
void tn_lists_unlock(void);

/* How many forks lie between this process and the one that loaded the library. */
unsigned tn_fork_generation(void);

/* A recursive lock that may be held around plugin calls. A child process gets it unlocked. */
typedef struct tn_mutex {
  pthread_mutex_t mutex;
  atomic_uint generation;
} tn_mutex;

void tn_mutex_init(tn_mutex *mutex);
void tn_mutex_lock(tn_mutex *mutex);
void tn_mutex_unlock(tn_mutex *mutex);

int64_t tn_nanoseconds(void);

/* ---- arena.c ---- */

/* Memory that is freed all at once. It may start on a buffer of the owner's, aligned to 16. */
typedef struct tn_arena {
  char *next;
  size_t left;
  void *chunks;
} tn_arena;

void *tn_arena_grow(tn_arena *arena, size_t bytes);
void tn_arena_free(tn_arena *arena);
void *tn_arena_zeroed(tn_arena *arena, size_t bytes);
char *tn_arena_copy(tn_arena *arena, const char *text);
TN_PRINTF(2) char *tn_arena_format(tn_arena *arena, const char *format, ...);

/* NULL only when memory has run out, even for 0 bytes. */
static inline void *tn_arena_take(tn_arena *arena, size_t bytes) {
  if (bytes >= arena->left || arena->left - bytes < 16) {
    return tn_arena_grow(arena, bytes);
  }
  void *memory = arena->next;
  bytes = (bytes + 15) & ~(size_t)15;
  arena->next += bytes;
  arena->left -= bytes;
  return memory;
}

/* ---- structs.c ---- */

/* Refuses a caller's struct whose size was not set: its fields would quietly count as zero. */
tenon_status tn_check_struct(const char *name, const void *sized, size_t least);
/* Refuses flags that this release does not define, so that a later one can give them a meaning. */
tenon_status tn_check_flags(const char *name, uint32_t flags, uint32_t known);
/* Reads a struct that starts with its size: fields that `from` lacks become zero. */
void tn_struct_read(void *to, size_t to_size, const void *from);
/* Fills as much of the caller's struct as its size allows, and leaves that size alone. */
void tn_struct_write(void *to, const void *from, size_t from_size);

/* ---- text.c ---- */

/* A bounded string for a message. Functions return one by value, to use within a statement. */
typedef struct tn_text {
  char chars[1024];
} tn_text;

TN_PRINTF(2) void tn_text_add(tn_text *text, const char *format, ...);
/* Adds an item to a list that has commas between its items. */
void tn_text_list(tn_text *text, const char *item);
tn_text tn_shape_text(int64_t rank, const int64_t *shape);

/* Part of a longer string. Print it with "%.*s". */
typedef struct tn_word {
  const char *chars;
  int length;
} tn_word;

tn_word tn_word_of(const char *text);
/* Takes the next entry of a list, without the spaces around it; false at the end. */
bool tn_next_word(const char **cursor, char separator, tn_word *out_word);
/* Ignores the case of ASCII letters, whatever the locale. */
bool tn_word_is(tn_word word, const char *text);

/* Keeps the candidate that is the likeliest meaning of a misspelt name. */
typedef struct tn_guess {
  const char *best;
  int distance;
} tn_guess;

void tn_guess_consider(tn_guess *guess, tn_word typed, const char *candidate);
/* " (did you mean NAME?)", or nothing. */
tn_text tn_guess_text(const tn_guess *guess);

/* ---- dtype.c ---- */

#define TN_DTYPE_COUNT 14

/* The place of the dtype in tables and bit masks, or -1. */
int tn_dtype_index(tenon_dtype dtype);
/* The name, or the numbers of a dtype that has none. */
tn_text tn_dtype_text(tenon_dtype dtype);
/* The mask of a set of names. Those that name no dtype are listed in `unknown`. */
uint32_t tn_dtype_mask(const char *names, tn_text *unknown);
tn_text tn_dtype_mask_text(uint32_t mask);

enum { TN_CODE_INT = 0, TN_CODE_UINT = 1, TN_CODE_COMPLEX = 5, TN_CODE_BOOL = 6 };

/* ---- scalar.c ---- */

/* tenon_scalar_cast, with the scalar's name for the message. */
tenon_status tn_scalar_cast(const char *name, tenon_scalar scalar, tenon_dtype dtype,
                            tenon_scalar *out_scalar);

/* ---- value.c ---- */

/* Reads a whole word as a decimal integer or a real number; false if it is not one. */
bool tn_parse_int(tn_word word, int64_t *out_number);
bool tn_parse_real(tn_word word, double *out_number);
/* Such as "a tensor list". */
const char *tn_kind_text(int32_t kind);

#endif
