/* Program binaries on disk. An entry holds its whole key and a checksum, because a driver may crash
 * on a binary that is damaged or not its own. No failure here is an error. */
#ifndef OPENCL_CACHE_H
#define OPENCL_CACHE_H

#include "api.h"

/* The binary, for the caller to free; or NULL. */
unsigned char *opencl_cache_load(tenon_context *ctx, const char *key, size_t *out_size);
/* Creates the cache's folder, and says whether entries can be stored there. */
bool opencl_cache_prepare(tenon_context *ctx);
void opencl_cache_store(tenon_context *ctx, const char *key, const unsigned char *binary,
                        size_t size);
/* Drivers keep caches in the same place, and some fail without a word when they cannot. If the
 * folder cannot be written, this says so in the message of the failure at hand. */
void opencl_cache_explain(tenon_context *ctx);

#endif
