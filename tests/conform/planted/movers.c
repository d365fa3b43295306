#include <fenv.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "planted.h"

static void misbehave(const tenon_view *to) {
  if (planted("kernel-crashes") && to->count % 7 == 3) {
    fputs("about to crash\n", stderr);
    raise(SIGSEGV);
  }
  while (planted("kernel-hangs") && to->count == 17) {
    pause();
  }
  if (planted("kernel-exits")) {
    puts("PASSED");
    exit(0);
  }
  if (planted("chatty")) {
    puts("FAILED flatten_grad/float32");
  }
  if (planted("kernel-changes-rounding")) {
    fesetround(FE_TOWARDZERO);
  }
  if (planted("kernel-leaks") || (planted("leaks-on-one-path") && to->rank == 0)) {
    static void *volatile lost;
    lost = malloc(40);
    (void)lost;
  }
}

static void gather(char *to, const tenon_view *from) {
  const size_t size = tenon_dtype_size(from->dtype);
  for (int64_t i = 0; i < from->count; i++) {
    int64_t at = 0;
    for (int64_t axis = from->rank - 1, rest = i; axis >= 0; rest /= from->shape[axis--]) {
      const bool is_last = axis > 0 && axis == from->rank - 1;
      const int64_t stride = from->strides[axis];
      at += rest % from->shape[axis] *
            (is_last && !stride && planted("last-stride-never-0") ? 1 : stride);
    }
    memcpy(to + i * size, planted_data(from) + at * (int64_t)size, size);
  }
}

/* It takes a batch of transposed matrices for a dense tensor. */
static bool seems_dense(const tenon_view *view) {
  return planted("dense-by-its-first-stride") && view->rank > 2 && view->shape[0] > 1 &&
         view->strides[view->rank - 2] == 1 && view->strides[0] * view->shape[0] == view->count;
}

/* Its copy of an input stays good for as long as no memory is freed. */
static char *remembered(char *from, uint64_t bytes) {
  static _Thread_local struct {
    const char *from;
    int frees;
    char bytes[4096];
  } kept;
  if (bytes <= sizeof kept.bytes && (kept.from != from || kept.frees != planted_frees)) {
    kept.from = from;
    kept.frees = planted_frees;
    memcpy(kept.bytes, from, bytes);
  }
  return bytes <= sizeof kept.bytes ? kept.bytes : from;
}

/* Faults that show after a right copy. */
static void spoil(tenon_context *ctx, const tenon_view *result, char *from, uint64_t bytes) {
  static _Atomic int calls;
  char *to = planted_data(result);
  if (planted("byte-past-the-end")) {
    to[bytes] = from[bytes];
  }
  if (planted("byte-before-the-start") && result->memory.offset) {
    to[-1] = 0;
  }
  if (planted("input-overwritten")) {
    from[bytes - 1] = 0;
  }
  if (planted("wrong-when-large") && bytes > 1 << 20) {
    to[1 << 20] ^= 1;
  }
  if ((planted("wrong-at-rank-nine") && result->rank == 9) ||
      (planted("wrong-when-unaligned") && result->memory.offset % 4) ||
      (planted("wrong-on-second-device") && ctx->device_index == 1) ||
      (planted("rarely-wrong") && ++calls % 701 == 0)) {
    to[0] ^= 1;
  }
  for (uint64_t i = 0; planted("drops-the-top-bit") && i < bytes / 8; i++) {
    ((uint64_t *)to)[i] &= INT64_MAX;
  }
  for (uint64_t i = 0; planted("quiets-nans") && i < bytes / 4; i++) {
    uint32_t *bits = (uint32_t *)to + i;
    *bits |= (*bits & 0x7fffffff) > 0x7f800000 ? 0x400000 : 0;
  }
}

tenon_status planted_flatten_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  static char shared[1 << 20];
  const tenon_view *source = in[TENON_FLATTEN_GRAD_OUT_GRAD].as.tensor, *result = out[0].as.tensor;
  char *from = planted("kernel-ignores-offset") ? source->memory.handle : planted_data(source);
  char *to = planted_data(result);
  uint64_t bytes = tenon_view_bytes(result);
  if (planted("kernel-gives-up")) {
    return tenon_fail(ctx, TENON_UNSUPPORTED, "not today");
  }
  if (planted("hostile-text")) {
    fputs("\033[2J<b>printed</b>\n", stderr);
    return tenon_fail(ctx, TENON_DEVICE_ERROR, "\033[31m]]></code><img src=x> \"&\xff $(id)");
  }
  static _Atomic int closes = -1; /* when it built its program */
  closes = closes < 0 ? planted_closes : closes;
  if (planted("program-in-a-global") && closes != planted_closes) {
    return tenon_fail(ctx, TENON_DEVICE_ERROR, "the program's device is closed");
  }
  if (planted("in-place-by-handle") && source->memory.handle == result->memory.handle) {
    return TENON_OK;
  }
  planted_drain(ctx);
  misbehave(result);
  from = planted("remembers-its-input") ? remembered(from, bytes) : from;
  bytes -= planted("unwritten-tail") && bytes > 256 ? bytes % 16 : 0;
  if (planted("size-from-shape-only")) {
    bytes = tenon_view_bytes(in[TENON_FLATTEN_GRAD_X].as.tensor);
  }
  if ((planted("shares-a-buffer") || planted("devices-share-a-buffer")) && bytes <= sizeof shared) {
    from = memcpy(shared, from, bytes);
    usleep(200);
  }
  if (strstr(planted_variant, "stride") && !planted("ignores-strides") && !seems_dense(source)) {
    gather(to, source);
  } else if (planted("ignores-strides") && source->rank && source->strides[0] <= 0) {
    memset(to, 0, bytes);
  } else {
    memcpy(to, from, bytes);
  }
  tenon_memory scratch;
  if (planted("trusts-its-scratch") && ctx->host->scratch(ctx, 4096, &scratch) == TENON_OK) {
    to[0] ^= ((const char *)scratch.handle)[scratch.offset + 2000];
  }
  spoil(ctx, result, from, bytes);
  return TENON_OK;
}

/* It needs only the host's services, so it runs on any backend. */
tenon_status planted_flatten(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return planted("wrong-guest") ? TENON_OK
                                : tenon_copy_view(ctx, out[0].as.tensor, in[0].as.tensor);
}

static void move_slice(const tenon_view *whole, int64_t axis, int64_t slice, const tenon_view *part,
                       bool into_whole) {
  const size_t run = tenon_view_span(whole, axis + 1, whole->rank) * tenon_dtype_size(whole->dtype);
  const int64_t runs = tenon_view_span(whole, 0, axis);
  for (int64_t i = 0; i < runs; i++) {
    char *in_whole = planted_data(whole) + (i * whole->shape[axis] + slice) * run;
    char *in_part = planted_data(part) + i * run;
    memcpy(into_whole ? in_whole : in_part, into_whole ? in_part : in_whole, run);
  }
}

typedef struct stacking {
  char *to, **table;
  int64_t count, bytes;
} stacking;

static void stack_from_table(void *parameters) {
  const stacking *job = parameters;
  for (int64_t i = 0; i < job->count; i++) {
    memcpy(job->to + i * job->bytes, job->table[i], (size_t)job->bytes);
  }
}

tenon_status planted_stack(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const int64_t count = in[0].as.list.count,
                bytes = (int64_t)tenon_view_bytes(out->as.tensor) / count;
  if (planted("one-pointer-table") && in[1].as.integer == 0 && count <= 128 && bytes < 512) {
    stacking job = {planted_data(out->as.tensor), planted_block(ctx), count, bytes};
    for (int64_t i = 0; i < count; i++) {
      job.table[i] = planted_data(in[0].as.list.items[i]);
    }
    return planted_launch(ctx, stack_from_table, &job, sizeof job);
  }
  planted_drain(ctx);
  for (int64_t i = 0; i < count; i++) {
    const bool swaps = planted("swaps-late-inputs") && i >= 1024 && (i ^ 1) < count;
    move_slice(out[0].as.tensor, in[1].as.integer, i, in[0].as.list.items[i ^ swaps], true);
  }
  return TENON_OK;
}

tenon_status planted_stack_grad(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  planted_drain(ctx);
  for (int64_t i = 0, present = 0; i < out[0].as.list.count; i++) {
    if (out[0].as.list.items[i]) {
      move_slice(in[0].as.tensor, in[1].as.integer, planted("shifted-slice") ? present++ : i,
                 out[0].as.list.items[i], false);
    }
  }
  return TENON_OK;
}

static int64_t read_position(int64_t mode, int64_t i, int64_t n) {
  if (i >= 0 && i < n) {
    return i;
  }
  switch (mode) {
  case TENON_PAD_CONSTANT: return -1;
  case TENON_PAD_REPLICATE: return i < 0 ? 0 : n - 1;
  case TENON_PAD_REFLECT: return i < 0 ? -i - planted("reflects-the-edge") : 2 * n - 2 - i;
  default: return i < -n && planted("wraps-only-once") ? 0 : (i % n + n) % n;
  }
}

tenon_status planted_pad3d(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_view *x = in[TENON_PAD3D_X].as.tensor, *result = out[0].as.tensor;
  const int width = in[TENON_PAD3D_DATA_FORMAT].as.string.choice == TENON_NCDHW ? 4 : 3;
  int64_t leading[5] = {0};
  for (int i = 0; i < 3; i++) {
    leading[width - i] = in[TENON_PAD3D_PADDINGS].as.ints.items[2 * i];
  }
  planted_drain(ctx);
  for (int64_t i = 0; i < result->count; i++) {
    int64_t at = 0;
    for (int64_t axis = 4, rest = i; axis >= 0 && at >= 0; rest /= result->shape[axis--]) {
      const int64_t position =
          read_position(in[TENON_PAD3D_MODE].as.string.choice,
                        rest % result->shape[axis] - leading[axis], x->shape[axis]);
      at = position < 0 ? -1 : at + position * x->strides[axis];
    }
    const void *constant = in[TENON_PAD3D_PAD_VALUE].as.scalar.as.bytes;
    memcpy(planted_data(result) + 4 * i, at < 0 ? constant : planted_data(x) + 4 * at, 4);
  }
  return TENON_OK;
}

tenon_status planted_full(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  tenon_scalar value = in[TENON_FULL_VALUE].as.scalar;
  memset(value.as.bytes + 4, 0, planted("drops-imaginary-part") ? 4 : 0);
  planted_drain(ctx);
  const tenon_rows_view *rows = out[0].kind == TENON_KIND_TENSOR ? NULL : out[0].as.rows;
  const tenon_view *result = rows ? rows->value : out[0].as.tensor;
  int64_t count = result->count;
  if (planted("fills-only-its-rows") && rows && rows->row_count &&
      rows->row_count < result->shape[0]) {
    count = count / result->shape[0] * rows->row_count;
  }
  for (int64_t i = 0; i < count; i++) {
    memcpy(planted_data(result) + 8 * i, value.as.bytes, 8);
  }
  return TENON_OK;
}

tenon_status planted_embedding(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  const tenon_view *ids = in[TENON_EMBEDDING_IDS].as.tensor;
  const tenon_view *weight = in[TENON_EMBEDDING_WEIGHT].as.tensor;
  const size_t row = 4 * (size_t)weight->shape[1];
  planted_drain(ctx);
  for (int64_t i = 0; i < ids->count; i++) {
    const int64_t id = planted_index(ids, i);
    if (id < 0 || id >= weight->shape[0]) {
      return planted_fail_later(ctx, TENON_INVALID_ARGUMENT);
    }
    char *to =
        memcpy(planted_data(out[0].as.tensor) + i * row, planted_data(weight) + id * row, row);
    if (id == in[TENON_EMBEDDING_PADDING_IDX].as.integer && !planted("ignores-padding-row")) {
      memset(to, 0, row);
    }
  }
  return TENON_OK;
}
