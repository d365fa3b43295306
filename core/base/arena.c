#include "base/arena.h"

enum { CHUNK_BYTES = 16384, CHUNK_HEADER = 16 };

void *tn_arena_grow(tn_arena *arena, size_t bytes) {
  if (bytes > PTRDIFF_MAX - CHUNK_BYTES) {
    return NULL;
  }
  bytes = (bytes + 15) & ~(size_t)15;
  const bool alone = bytes > CHUNK_BYTES / 4;
  char *chunk = malloc(CHUNK_HEADER + (alone ? bytes : CHUNK_BYTES));
  if (!chunk) {
    return NULL;
  }
  memcpy(chunk, &arena->chunks, sizeof arena->chunks);
  arena->chunks = chunk;
  if (!alone) {
    arena->next = chunk + CHUNK_HEADER + bytes;
    arena->left = CHUNK_BYTES - bytes;
  }
  return chunk + CHUNK_HEADER;
}

void tn_arena_free(tn_arena *arena) {
  while (arena->chunks) {
    void *chunk = arena->chunks;
    memcpy(&arena->chunks, chunk, sizeof arena->chunks);
    free(chunk);
  }
  arena->left = 0;
}

void *tn_arena_zeroed(tn_arena *arena, size_t bytes) {
  void *memory = tn_arena_take(arena, bytes);
  return memory ? memset(memory, 0, bytes) : NULL;
}

char *tn_arena_copy(tn_arena *arena, const char *text) {
  return tn_arena_format(arena, "%s", text ? text : "");
}

char *tn_arena_format(tn_arena *arena, const char *format, ...) {
  va_list values;
  va_start(values, format);
  const int length = vsnprintf(NULL, 0, format, values);
  va_end(values);
  char *text = length < 0 ? NULL : tn_arena_take(arena, (size_t)length + 1);
  if (text) {
    va_start(values, format);
    vsnprintf(text, (size_t)length + 1, format, values);
    va_end(values);
  }
  return text;
}
