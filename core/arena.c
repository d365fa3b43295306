/* Arenas, and copies of structs whose two sides may differ in length. */
#include "base.h"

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

static size_t shared_size(const void *sized, size_t other_size) {
  uint32_t size;
  memcpy(&size, sized, sizeof size);
  return size < other_size ? size : other_size;
}

void tn_struct_read(void *to, size_t to_size, const void *from) {
  /* Every such struct is a whole number of pointers long, so never take half of one. */
  const size_t size = shared_size(from, to_size) / sizeof(void *) * sizeof(void *);
  memcpy(to, from, size);
  memset((char *)to + size, 0, to_size - size);
}

void tn_struct_write(void *to, const void *from, size_t from_size) {
  const size_t size = shared_size(to, from_size);
  const size_t skip = sizeof(uint32_t);
  if (size > skip) {
    memcpy((char *)to + skip, (const char *)from + skip, size - skip);
  }
}
