#include "base/structs.h"

#include "base/error.h"

static size_t shared_size(const void *sized, size_t other_size) {
  uint32_t size;
  memcpy(&size, sized, sizeof size);
  return size < other_size ? size : other_size;
}

tenon_status tn_check_struct(const char *name, const void *sized, size_t least) {
  const size_t size = shared_size(sized, least);
  return size < least
             ? tn_invalid(
                   "%s->struct_size is %zu, but it must be the struct's sizeof, at least %zu", name,
                   size, least)
             : TENON_OK;
}

tenon_status tn_check_flags(const char *name, uint32_t flags, uint32_t known) {
  return flags & ~known ? tn_invalid("%s->flags is %#x, but the flags that exist are within %#x",
                                     name, flags, known)
                        : TENON_OK;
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
