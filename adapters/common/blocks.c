#include "common/blocks.h"

#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks;
static _Thread_local const char *own_error; /* NULL if the failure was the core's */

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void drop_lock(void) { pthread_mutex_unlock(&lock); }

/* Frameworks fork their data loaders while other threads work. */
__attribute__((constructor)) static void guard_forks(void) {
  pthread_atfork(take_lock, drop_lock, drop_lock);
}

const char *tenon_block_error(void) { return own_error ? own_error : tenon_last_error(); }

static tenon_status fail(tenon_status status, const char *message) {
  own_error = message;
  return status;
}

/* Blocks that overlap are equal, which is how a search finds an address inside one. */
static int compare(const void *left, const void *right) {
  const tenon_block *a = left;
  const tenon_block *b = right;
  return ((uintptr_t)a->address >= (uintptr_t)b->address + b->bytes) -
         ((uintptr_t)b->address >= (uintptr_t)a->address + a->bytes);
}

/* Another device with host memory may still be working on it. */
static bool has_real_address(const tenon_tensor *tensor) {
  const tenon_device *device = tenon_tensor_device(tensor);
  return tenon_device_backend(device)->device_class == TENON_CLASS_CPU &&
         (tenon_device_describe(device)->flags & TENON_DEVICE_HOST_MEMORY);
}

static void free_block(tenon_block *block) {
  if (block->address && !has_real_address(block->tensor)) {
    munmap(block->address, block->bytes);
  }
  tenon_tensor_release(block->tensor);
  free(block);
}

tenon_status tenon_block_adopt(tenon_tensor *tensor, tenon_block **out_block) {
  tenon_block *block = malloc(sizeof *block);
  if (!block) {
    return fail(TENON_OUT_OF_MEMORY, "the host is out of memory");
  }
  *block = (tenon_block){tenon_tensor_retain(tensor), NULL, tenon_tensor_bytes(tensor)};
  void *address = NULL;
  tenon_status status = TENON_OK;
  if (has_real_address(tensor)) {
    status = fail(tenon_tensor_data(tensor, &address), NULL);
  } else {
    address =
        mmap(NULL, block->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    status = address == MAP_FAILED
                 ? fail(TENON_OUT_OF_MEMORY, "the process has no addresses left for device memory")
                 : TENON_OK;
  }
  if (status == TENON_OK) {
    block->address = address;
    take_lock();
    tenon_block *const *place = tsearch(block, &blocks, compare);
    status = !place            ? fail(TENON_OUT_OF_MEMORY, "the host is out of memory")
             : *place != block ? fail(TENON_INVALID_ARGUMENT, "the tensor is in a block already")
                               : TENON_OK;
    drop_lock();
  }
  if (status != TENON_OK) {
    free_block(block);
    return status;
  }
  *out_block = block;
  return TENON_OK;
}

tenon_status tenon_block_create(tenon_device *device, size_t bytes, tenon_block **out_block) {
  if (bytes > INT64_MAX) {
    return fail(TENON_OUT_OF_MEMORY, "a block must have fewer than 2^63 bytes");
  }
  const int64_t extent = bytes ? (int64_t)bytes : 1;
  tenon_tensor *tensor = NULL;
  tenon_status status = fail(tenon_tensor_create(device, TENON_UINT8, 1, &extent, &tensor), NULL);
  status = status ? status : tenon_block_adopt(tensor, out_block);
  tenon_tensor_release(tensor);
  return status;
}

void tenon_block_destroy(tenon_block *block) {
  if (block) {
    take_lock();
    tdelete(block, &blocks, compare);
    drop_lock();
    free_block(block);
  }
}

tenon_block *tenon_block_find(const void *address) {
  const tenon_block key = {NULL, (char *)address, 1};
  take_lock();
  tenon_block *const *place = tfind(&key, &blocks, compare);
  tenon_block *block = place ? *place : NULL;
  drop_lock();
  return block;
}

tenon_status tenon_block_view(tenon_device *device, const void *address, tenon_dtype dtype,
                              int32_t rank, const int64_t *shape, const int64_t *strides,
                              tenon_tensor **out_tensor) {
  for (int32_t axis = 0; axis < rank; axis++) {
    if (shape[axis] == 0) {
      return fail(tenon_tensor_create(device, dtype, rank, shape, out_tensor), NULL);
    }
  }
  const tenon_block *block = tenon_block_find(address);
  return block ? fail(tenon_tensor_view_as(block->tensor, (const char *)address - block->address,
                                           dtype, rank, shape, strides, out_tensor),
                      NULL)
               : fail(TENON_INVALID_ARGUMENT, "the address is not in memory of a Tenon device");
}
