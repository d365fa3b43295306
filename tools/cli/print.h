/* Arrays as text, laid out much as NumPy does. */
#ifndef TENON_CLI_PRINT_H
#define TENON_CLI_PRINT_H

#include "command.h"

/* Row-major elements in host memory, borrowed. */
typedef struct host_array {
  tenon_dtype dtype;
  int32_t rank;
  const int64_t *shape;
  const void *data;
} host_array;

/* Such as "float32 [2, 3]". */
void print_array_type(tenon_dtype dtype, int32_t rank, const int64_t *shape);
/* Each number has the fewest digits that read back as it. Returns whether some were left out. */
bool print_array(const host_array *array);

#endif
