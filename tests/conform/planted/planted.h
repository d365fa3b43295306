/* A small asynchronous backend that is right but for one fault or quirk. It is linked once for
 * each, with a variant.c that names it. */
#ifndef TENON_TESTS_PLANTED_H
#define TENON_TESTS_PLANTED_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/ops.h>

extern const char planted_variant[];
/* The kernel that it registers, unless the dtype is "-". */
extern const char planted_op[], planted_dtype[];

static inline bool planted(const char *variant) { return strcmp(planted_variant, variant) == 0; }

extern tenon_driver planted_driver;
/* How often a device has been closed, and memory freed. */
extern _Atomic int planted_closes, planted_frees;
/* Waits for the stream, so that a kernel can do its work on the calling thread. */
void planted_drain(tenon_context *ctx);
/* Queues a function. Its parameters are copied, unless `bytes` is 0. */
tenon_status planted_launch(tenon_context *ctx, void (*run)(void *), void *parameters,
                            size_t bytes);
/* A kilobyte that belongs to the stream. */
void *planted_block(tenon_context *ctx);
/* Leaves the failure for the next wait. */
tenon_status planted_fail_later(tenon_context *ctx, tenon_status status);

tenon_status planted_flatten(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_flatten_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_stack(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_stack_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_pad3d(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_full(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_embedding(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_cummax(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_cummax_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_add(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_addcmul(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_addcdiv(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_cast(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);
tenon_status planted_sgd(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);

static inline char *planted_data(const tenon_view *view) {
  const uint64_t offset = view->memory.offset;
  return (char *)view->memory.handle +
         (offset >> 32 && planted("offset-of-32-bits") ? (uint32_t)offset : offset);
}

static inline int64_t planted_index(const tenon_view *view, int64_t at) {
  const void *data = planted_data(view);
  return view->dtype == TENON_INT32 ? ((const int32_t *)data)[at] : ((const int64_t *)data)[at];
}

#endif
