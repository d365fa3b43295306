/* Structs that start with their size, and whose two sides may differ in length. */
#ifndef TENON_CORE_BASE_STRUCTS_H
#define TENON_CORE_BASE_STRUCTS_H

#include "base/macros.h"

/* Refuses a caller's struct whose size was not set: its fields would quietly count as zero. */
tenon_status tn_check_struct(const char *name, const void *sized, size_t least);
/* Refuses flags that this release does not define, so that a later one can give them a meaning. */
tenon_status tn_check_flags(const char *name, uint32_t flags, uint32_t known);
/* Reads a struct that starts with its size: fields that `from` lacks become zero. */
void tn_struct_read(void *to, size_t to_size, const void *from);
/* Fills as much of the caller's struct as its size allows, and leaves that size alone. */
void tn_struct_write(void *to, const void *from, size_t from_size);

#endif
