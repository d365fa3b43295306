/* The ops whose elements follow from their places alone: arange and random_bits. */
#include "scratch.h"
#include "strided.h"

/* Makes the block that starts at element `first`, in whole groups. */
typedef void generator(const tenon_arg *in, void *to, int64_t first, int64_t count);

typedef struct {
  generator *make;
  tenon_dtype as;
  const tenon_arg *in;
  char *to;
  strided axes;
} generate_job;

static void generate_blocks(const void *argument, int64_t begin, int64_t end) {
  const generate_job *job = argument;
  block made;
  for (int64_t first = begin * BLOCK; first < end * BLOCK; first += BLOCK) {
    const int64_t count = min64(BLOCK, job->axes.count - first);
    job->make(job->in, &made, first, count);
    write_block(&job->axes, job->to, first, count, job->as, &made);
  }
}

static tenon_status generate(tenon_context *ctx, const tenon_arg *in, const tenon_view *to,
                             generator *make, tenon_dtype as) {
  cpu_device *device = ctx->plugin_state;
  generate_job job = {make, as, in, data_of(to)};
  strided_axes(&job.axes, to, ALL_AXES);
  cpu_threads_run(&device->threads, times(to->count, 24), divide_up(to->count, BLOCK),
                  generate_blocks, &job);
  return TENON_OK;
}

static void count_floats(const tenon_arg *in, void *to, int64_t first, int64_t count) {
  const f64 start = in[TENON_ARANGE_START].as.scalar.as.float64;
  const f64 step = in[TENON_ARANGE_STEP].as.scalar.as.float64;
  EACH_IN_GROUPS(count) { ((f64 *)to)[AT] = start + ((f64)first + (i32)AT) * step; }
}

static void count_integers(const tenon_arg *in, void *to, int64_t first, int64_t count) {
  const u64 start = (u64)in[TENON_ARANGE_START].as.scalar.as.int64;
  const u64 step = (u64)in[TENON_ARANGE_STEP].as.scalar.as.int64;
  EACH_IN_GROUPS(count) { ((u64 *)to)[AT] = start + (u64)(first + AT) * step; }
}

KERNEL(arange) {
  const tenon_view *to = out[0].as.tensor;
  return is_float(to->dtype) ? generate(ctx, in, to, count_floats, TENON_FLOAT64)
                             : generate(ctx, in, to, count_integers, TENON_INT64);
}

/* Philox4x32-10, with a counter in each lane. */
static void philox(const tenon_arg *in, void *to, int64_t first, int64_t count) {
  const u64 seed = (u64)in[TENON_RANDOM_BITS_SEED].as.integer;
  const u64 offset = (u64)in[TENON_RANDOM_BITS_OFFSET].as.integer + (u64)first / 4;
  const int64_t counters = divide_up(count, 4);
  uint32_t a[BLOCK / 4], b[BLOCK / 4], c[BLOCK / 4], d[BLOCK / 4], *words = to;
  EACH_IN_GROUPS(counters) {
    a[AT] = (uint32_t)(offset + (u64)AT);
    b[AT] = (uint32_t)((offset + (u64)AT) >> 32);
    c[AT] = d[AT] = 0;
  }
  for (uint32_t round = 0; round < 10; round++) {
    const uint32_t low_key = (uint32_t)seed + round * 0x9E3779B9U;
    const uint32_t high_key = (uint32_t)(seed >> 32) + round * 0xBB67AE85U;
    EACH_IN_GROUPS(counters) {
      const u64 left = UINT64_C(0xD2511F53) * a[AT], right = UINT64_C(0xCD9E8D57) * c[AT];
      a[AT] = (uint32_t)(right >> 32) ^ b[AT] ^ low_key;
      b[AT] = (uint32_t)right;
      c[AT] = (uint32_t)(left >> 32) ^ d[AT] ^ high_key;
      d[AT] = (uint32_t)left;
    }
  }
  EACH_IN_GROUPS(counters) {
    words[4 * AT] = a[AT];
    words[4 * AT + 1] = b[AT];
    words[4 * AT + 2] = c[AT];
    words[4 * AT + 3] = d[AT];
  }
}

KERNEL(random_bits) { return generate(ctx, in, out[0].as.tensor, philox, TENON_INT32); }

KERNELS(generate, {.op = "arange", REALS, arange, VIEWS},
        {.op = "random_bits", "int32", random_bits, VIEWS});
