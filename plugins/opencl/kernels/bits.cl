/* Reads and writes elements whose dtype is an argument, so that one program serves every dtype that
 * fits its unit. They move WIDTH at a time: a vector in the CPU style, unless the program defines
 * ONE_LANE. `count` of the lanes are in use. */

#if WIDE && !defined(ONE_LANE)
#define WIDTH LANES
#define OF(type) JOIN(type, LANES)
#define ANY(mask) any(mask)
#define LANE_NUMBERS (whole)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define LOAD_HALVES vload_half16
#define STORE_HALVES vstore_half16_rte
#define SELDOM STAGE
#else
#define WIDTH 1
#define OF(type) type
#define ANY(mask) (mask)
#define LANE_NUMBERS (whole)0
#define LOAD_HALVES vload_half
#define STORE_HALVES vstore_half_rte
#define SELDOM INLINE
#endif
#define TO(type, lanes) JOIN(convert_, OF(type))(lanes)
#define AS(type, lanes) JOIN(as_, OF(type))(lanes)

typedef OF(UNIT) bits;
typedef OF(SIGNED) whole;

enum { CODE_INT = 0, CODE_UINT = 1, CODE_FLOAT = 2, CODE_BRAIN = 4, CODE_BOOL = 6 };

INLINE int code_of(int dtype) { return dtype & 0xff; }
INLINE int bits_of(int dtype) { return dtype >> 8 & 0xff; }

#define BY_WIDTH(dtype, F)                                                                         \
  if (bits_of(dtype) == BITS) {                                                                    \
    F(UNIT);                                                                                       \
  } else if (bits_of(dtype) == 8) {                                                                \
    F(uchar);                                                                                      \
  } else if (BITS == 32 || bits_of(dtype) == 16) {                                                 \
    F(ushort);                                                                                     \
  } else {                                                                                         \
    F(uint);                                                                                       \
  }

/* The elements are widened with zeros. Lanes that are not in use hold anything. */
INLINE bits read_bits(global const uchar *base, int dtype, long at, long stride, int count) {
#if WIDTH == 1
  if (count == 0) {
    return 0;
  }
#define READ_ONE(type) return ((global const type *)base)[at]
  BY_WIDTH(dtype, READ_ONE)
#else
  if (stride == 1 && count == WIDTH) {
#define READ_ALL(type) return TO(UNIT, LOAD_LANES((global const type *)base + at))
    BY_WIDTH(dtype, READ_ALL)
  }
  unit lanes[WIDTH] = {0};
#define READ_EACH(type)                                                                            \
  _Pragma("nounroll") for (int i = 0; i < count; i++) lanes[i] =                                   \
      ((global const type *)base)[at + i * stride]
  BY_WIDTH(dtype, READ_EACH)
  return LOAD_LANES(&lanes[0]);
#endif
}

INLINE void write_bits(global uchar *base, int dtype, long at, long stride, int count, bits x) {
#if WIDTH == 1
  if (count > 0) {
#define WRITE_ONE(type) ((global type *)base)[at] = (type)x
    BY_WIDTH(dtype, WRITE_ONE)
  }
#else
  if (stride == 1 && count == WIDTH) {
#define WRITE_ALL(type) STORE_LANES(TO(type, x), (global type *)base + at)
    BY_WIDTH(dtype, WRITE_ALL)
    return;
  }
  unit lanes[WIDTH];
  STORE_LANES(x, &lanes[0]);
#define WRITE_EACH(type)                                                                           \
  _Pragma("nounroll") for (int i = 0; i < count; i++)((global type *)base)[at + i * stride] =      \
      (type)lanes[i]
  BY_WIDTH(dtype, WRITE_EACH)
#endif
}

/* For bool and the integers. */
INLINE whole integer_of(int dtype, bits x) {
  if (code_of(dtype) == CODE_BOOL) {
    return x != 0 ? (whole)1 : (whole)0;
  }
  const unit spare = code_of(dtype) == CODE_INT ? BITS - bits_of(dtype) : 0;
  return AS(SIGNED, x << spare) >> spare;
}

/* These two are for float16, bfloat16 and float32. */
INLINE OF(float) single_of(int dtype, OF(uint) x) {
  if (code_of(dtype) == CODE_BRAIN || bits_of(dtype) == 32) {
    return AS(float, x << (uint)(32 - bits_of(dtype)));
  }
  const OF(ushort) narrow = TO(ushort, x);
  return LOAD_HALVES(0, (const half *)&narrow);
}

INLINE OF(uint) single_as(int dtype, OF(float) x) {
  const OF(uint) word = AS(uint, x);
  if (bits_of(dtype) == 32) {
    return word;
  }
  if (code_of(dtype) == CODE_BRAIN) {
    return ROUND_TO_BRAIN(word);
  }
  OF(ushort) narrow;
  STORE_HALVES(x, 0, (half *)&narrow);
  return TO(uint, narrow);
}
