/* Arenas: memory that is taken in pieces and freed all at once. */
#ifndef TENON_CORE_BASE_ARENA_H
#define TENON_CORE_BASE_ARENA_H

#include "base/macros.h"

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

#endif
