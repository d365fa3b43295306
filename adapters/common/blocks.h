/* Device memory as frameworks want it: untyped blocks behind pointers that take arithmetic.
 *
 * On the CPU a block's address is its memory. On another device it is a reserved range that cannot
 * be read, so that no two blocks collide and a stray access stops at once. Any thread may call. */
#ifndef TENON_ADAPTERS_COMMON_BLOCKS_H
#define TENON_ADAPTERS_COMMON_BLOCKS_H

#include <tenon/tenon.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tenon_block {
  tenon_tensor *tensor; /* contiguous, and starts at `address` */
  char *address;        /* aligned as the CPU backend aligns, or to a page */
  size_t bytes;         /* 1 or more */
} tenon_block;

/* Why this thread's last call here failed. */
const char *tenon_block_error(void);

tenon_status tenon_block_create(tenon_device *device, size_t bytes, tenon_block **out_block);
/* A block over a contiguous tensor that is not empty, such as an op's new output. It takes a
 * reference of its own. */
tenon_status tenon_block_adopt(tenon_tensor *tensor, tenon_block **out_block);
/* Takes NULL. */
void tenon_block_destroy(tenon_block *block);
/* The block that holds an address, or NULL. */
tenon_block *tenon_block_find(const void *address);
/* The tensor whose first element is at an address in a block. `strides` may be NULL. An empty one
 * needs no address, and is made on `device`. */
tenon_status tenon_block_view(tenon_device *device, const void *address, tenon_dtype dtype,
                              int32_t rank, const int64_t *shape, const int64_t *strides,
                              tenon_tensor **out_tensor);

#ifdef __cplusplus
}
#endif

#endif
