/* Starts every program. The host defines:
 *
 *   WIDE    1 for the CPU style, where a lone work-item takes a long stretch of memory in vectors;
 *           0 for the GPU style, where neighbouring work-items take neighbouring units
 *   GROUP   the largest work-group that it will launch
 *   BITS    the width of a unit
 *   FORMAT  how a unit is summed: see sums.cl
 *   FP64    whether doubles may be used */

#if FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF

#define INTEGER 0
#define HALF 1
#define BRAIN 2
#define FLOAT 3

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#if BITS == 8
#define SIGNED char
#elif BITS == 16
#define SIGNED short
#elif BITS == 32
#define SIGNED int
#else
#define SIGNED long
#endif
#define UNIT JOIN(u, SIGNED)

#define LANES 16
typedef UNIT unit;
typedef JOIN(UNIT, LANES) unit_lanes;

#define UNROLLED _Pragma("unroll")
#define INLINE static inline __attribute__((always_inline))
/* For the bulk of a wide kernel. A CPU driver may compile several copies of whatever it inlines. */
#define STAGE static __attribute__((noinline)) FULL_VECTORS

/* Where a wide kernel is known to become x86-64 code through Clang, it can ask for more. Some
 * drivers split vload16 into pieces, LLVM splits 512-bit vectors unless a function asks for them,
 * and OpenCL C has no store that goes past the cache. */
#if WIDE && defined(__clang__) && defined(__x86_64__)
#define CAN_STREAM 1
#define FULL_VECTORS __attribute__((min_vector_width(512)))
#define LOAD_LANES(at)                                                                             \
  ({                                                                                               \
    __typeof__(vload16(0, at)) loaded_;                                                            \
    __builtin_memcpy(&loaded_, at, sizeof loaded_);                                                \
    loaded_;                                                                                       \
  })
#define STORE_LANES(lanes, at)                                                                     \
  ({                                                                                               \
    const __typeof__(vload16(0, at)) stored_ = (lanes);                                            \
    __builtin_memcpy(at, &stored_, sizeof stored_);                                                \
  })
#define STREAM_ALIGNED(lanes, at) __builtin_nontemporal_store(lanes, at)
#define END_STREAMING() __builtin_ia32_sfence()
#define PREFETCH(at) __builtin_prefetch((const void *)(size_t)(at))
#else
#define CAN_STREAM 0
#define FULL_VECTORS
#define LOAD_LANES(at) vload16(0, at)
#define STORE_LANES(lanes, at) vstore16(lanes, 0, at)
#define STREAM_ALIGNED(lanes, at) (*(at) = (lanes))
#define END_STREAMING()
#define PREFETCH(at)
#endif

/* Stores past the cache if `streaming` is set and the address allows it. A kernel that uses this
 * finishes with END_STREAMING. */
#define STREAM_LANES(type, lanes, at, streaming)                                                   \
  if ((streaming) && (size_t)(at) % sizeof(type) == 0) {                                           \
    STREAM_ALIGNED(lanes, (global type *)(at));                                                    \
  } else {                                                                                         \
    STORE_LANES(lanes, at);                                                                        \
  }

/* A float's bits as a bfloat16's, to nearest even, for one value or a vector. Rounding could carry
 * a NaN's payload away. */
#define ROUND_TO_BRAIN(bits)                                                                       \
  (((bits)&0x7fffffffU) > 0x7f800000U ? (bits) >> 16 | 0x40U                                       \
                                      : ((bits) + 0x7fffU + ((bits) >> 16 & 1U)) >> 16)

/* A place in device memory is two arguments, as a sub-buffer would need an aligned offset. */
#define BUFFER(name) global uchar *name##_base, long name##_offset
#define AT(type, name) ((global type *)(name##_base + name##_offset))

/* Shares tasks among however many work-items the host launched. */
#if WIDE
#define KERNEL kernel __attribute__((reqd_work_group_size(1, 1, 1))) FULL_VECTORS
#define FOR_EACH_TASK(task, count)                                                                 \
  for (long share_ = pieces(count, get_global_size(0)), task = share_ * get_global_id(0),          \
            end_ = least(task + share_, count);                                                    \
       task < end_; task++)
#else
#define KERNEL kernel
#define FOR_EACH_TASK(task, count)                                                                 \
  for (long task = get_global_id(0), end_ = (count); task < end_; task += get_global_size(0))
#endif

/* Elements for each work-item of a group's tile. Odd, so that they fall in different banks. */
#define ITEMS 5

INLINE long least(long a, long b) { return a < b ? a : b; }
INLINE long most(long a, long b) { return a > b ? a : b; }

/* How many of `count` items come before the first that is aligned. A caller's buffer may be aligned
 * for less than an item, and then none is. */
INLINE long count_unaligned(size_t address, long alignment, long size, long count) {
  const long gap = -address & (alignment - 1);
  return gap % size ? count : least(gap / size, count);
}

/* Neither is negative. GPUs have no 64-bit divider, so the usual case avoids it. */
INLINE long quotient(long a, long b) { return (a | b) >> 32 ? a / b : (long)((uint)a / (uint)b); }

INLINE long pieces(long total, long piece) { return quotient(total + piece - 1, piece); }

/* Takes the innermost coordinate off a row-major position. */
INLINE long peel(long *position, long extent) {
  const long whole = *position;
  *position = quotient(whole, extent);
  return whole - *position * extent;
}

INLINE long load_index(global const uchar *indices, long at, long is_long) {
  return is_long ? ((global const long *)indices)[at] : ((global const int *)indices)[at];
}

/* The arguments of a kernel that checks indices. It skips a bad one, and passes these on to
 * report_index. */
#define FAULT global fault_record *fault, int ticket

INLINE void report_index(FAULT, long value, long limit) {
  if (atomic_xchg(&fault->ticket, ticket) != ticket) {
    fault->value = value;
    fault->limit = limit;
  }
}

/* Index an array in the params by constants only, as this does. With a variable, a GPU's compiler
 * copies the params to each work-item's stack, and rusticl crashes. */
#define EACH_OUTER_AXIS(F) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9)

/* How far into its row a table holds the unit that is `column` in row-major order. */
INLINE long column_offset(const table_layout *table, long column) {
  if (table->rank == 0) {
    return column;
  }
  long offset = 0;
#define ADD_AXIS(axis)                                                                             \
  if (axis < table->rank) {                                                                        \
    offset += peel(&column, table->shape[axis]) * table->strides[axis];                            \
  }
  ADD_AXIS(0)
  EACH_OUTER_AXIS(ADD_AXIS)
#undef ADD_AXIS
  return offset;
}

/* For a loop that reads on through memory, and now takes `bytes` from `at`. A CPU has more loads in
 * flight when they fall in several pages, so as the loop passes through one block of four pages,
 * this asks for the lines of the next block from each page in turn. */
INLINE void prefetch_ahead(global const void *at, int bytes) {
  enum { LINE = 64, PAGE = 4096, PAGES = 4, BLOCK = PAGES * PAGE };
  for (int i = 0; i < bytes; i += LINE) {
    const size_t place = (size_t)at + i, line = place % BLOCK / LINE;
    PREFETCH((place / BLOCK + 1) * BLOCK + line % PAGES * PAGE + line / PAGES * LINE);
  }
}

INLINE void copy_run(global unit *to, global const unit *from, long count) {
  if (WIDE && count >= LANES) {
    for (long i = 0; i < count - LANES; i += LANES) {
      STORE_LANES(LOAD_LANES(from + i), to + i);
    }
    STORE_LANES(LOAD_LANES(from + count - LANES), to + count - LANES);
  } else {
    for (long i = 0; i < count; i++) {
      to[i] = from[i];
    }
  }
}

/* Two cache lines: a whole number of vectors of any unit. */
#define STREAM_BYTES 128
#define STREAM_UNITS (STREAM_BYTES * 8 / BITS)

/* The same, but with `streaming` the whole cache lines of a long run go past the cache.
 * `reads_on` says that what follows `from` is read next. */
INLINE void stream_run(global unit *to, global const unit *from, long count, long streaming,
                       bool reads_on) {
  if (WIDE && streaming && count >= 8 * STREAM_UNITS) {
    for (; (size_t)to % STREAM_BYTES != 0 && count > 0; count--) {
      *to++ = *from++;
    }
    for (; count >= STREAM_UNITS; count -= STREAM_UNITS) {
      if (reads_on) {
        prefetch_ahead(from, STREAM_BYTES);
      }
      for (int i = 0; i < STREAM_UNITS; i += LANES, to += LANES, from += LANES) {
        STREAM_ALIGNED(LOAD_LANES(from), (global unit_lanes *)to);
      }
    }
  }
  copy_run(to, from, count);
}

/* Only a 64-bit unit can be half of an element, and then `position` says which half. */
INLINE unit pattern_unit(fill_pattern pattern, long position) {
  return (unit)(BITS == 64 && (position & 1) ? pattern.high : pattern.low);
}

INLINE unit_lanes pattern_lanes(fill_pattern pattern, long position) {
  unit_lanes lanes = (unit_lanes)(pattern_unit(pattern, position));
  lanes.odd = pattern_unit(pattern, position + 1);
  return lanes;
}

INLINE void fill_run(global unit *base, long begin, long end, fill_pattern pattern) {
  if (WIDE && end - begin >= LANES) {
    const unit_lanes lanes = pattern_lanes(pattern, begin);
    for (; begin + LANES <= end; begin += LANES) {
      STORE_LANES(lanes, base + begin);
    }
  }
  for (; begin < end; begin++) {
    base[begin] = pattern_unit(pattern, begin);
  }
}
