/* What a case stands for, in host memory: the arguments of one call and the results that it must
 * give. An op's `build` function adds them, under the names of its schema. */
#ifndef TENON_KIT_CALL_H
#define TENON_KIT_CALL_H

#include "case.h"
#include "element.h"
#include "random.h"

/* How one part of a result is judged when its bits are not the expected ones. */
enum {
  KIT_RULE_BITS,       /* it is wrong */
  KIT_RULE_SUM,        /* any NaN for a NaN; else it lies in [low, high], and is not -0 */
  KIT_RULE_ARITHMETIC, /* the same, but a zero may have either sign */
  KIT_RULE_ANY         /* the order of the additions decides whether they overflow */
};

typedef struct kit_tensor {
  tenon_dtype dtype;
  kit_format format;
  int32_t rank;
  int64_t shape[TENON_MAX_RANK];
  int64_t count;
  int64_t tiles;  /* on the device, shape[0] is this many times larger and the data repeats */
  int layout;     /* KIT_LAYOUT_* */
  bool any_byte;  /* a true bool may be any byte but 0 */
  bool absent;    /* an entry of an output list that the caller leaves out */
  void *data;     /* row-major */
  uint8_t *rules; /* of a float sum: a KIT_RULE_* for each part; else NULL, and all bits count */
  void *low, *high;
} kit_tensor;

typedef enum kit_place { KIT_ON_DEVICE, KIT_ON_HOST, KIT_SHAPE_ONLY } kit_place;

typedef struct kit_value {
  const char *name;
  int32_t kind; /* TENON_KIND_* */
  kit_place place;
  kit_tensor *tensors; /* a tensor, a list's entries, or the value of a SelectedRows */
  int64_t tensor_count;
  int64_t integer; /* an integer, a dtype, or the height of a SelectedRows */
  tenon_ints ints; /* an integer list, or the rows of a SelectedRows */
  tenon_scalar scalar;
  const char *text;
  bool keeps_rows;   /* of a SelectedRows output: the caller supplies its rows and height */
  bool made_by_op;   /* of the first output: shapes depend on the data, so none is supplied */
  bool takes_layout; /* its reference reads NAME.layout */
  const struct kit_value *in_place; /* the earlier argument whose memory it is */
} kit_value;

typedef enum kit_build {
  KIT_BUILT,
  KIT_MEANINGLESS, /* the fields of the case do not fit together */
  KIT_NO_MEMORY
} kit_build;

#define KIT_MAX_VALUES TENON_MAX_ARGUMENTS

typedef struct kit_call {
  const kit_case *test;
  const struct kit_op *op;
  kit_random random;
  int64_t data, tiles; /* of the tensors that are added next */
  int64_t counted;     /* how far KIT_DATA_COUNT has got */
  kit_build state;     /* once this is not KIT_BUILT, tensors may have no data */
  kit_value in[KIT_MAX_VALUES], out[KIT_MAX_VALUES];
  int in_count, out_count;
  bool same_bytes;    /* in place, the core launches nothing */
  bool sums;          /* some output has rules */
  bool may_vary;      /* their bits may depend on the alignment and the number of threads */
  bool breaks_a_rule; /* the core must refuse the call */
  bool always_bad;    /* no index could be in range */

  /* One index, and the value out of range that kit_call_swap_bad_index exchanges it with. */
  kit_tensor *bad_tensor;
  int64_t bad_position;
  uint64_t bad_bits;

  kit_tensor spare; /* stands in for a tensor that could not be made */
  kit_value spare_value;
  uint32_t settings_read; /* a bit for each */
  char asked[2048];       /* the settings that the reference knows */
  char why[1400];         /* the case has no meaning, if there is more to say than that */
  struct kit_block *blocks;
  uint64_t allocated;
} kit_call;

void kit_call_begin(kit_call *call, const kit_case *test);
void kit_call_release(kit_call *call);
/* Zeroed memory that lasts as long as the call; or NULL, with the call's state set. */
void *kit_call_allocate(kit_call *call, int64_t count, size_t size);
/* Marks the case as meaningless unless the condition holds. Returns whether building may go on. */
static inline bool kit_require(kit_call *call, bool condition) {
  if (!condition && call->state == KIT_BUILT) {
    call->state = KIT_MEANINGLESS;
  }
  return condition && call->state == KIT_BUILT;
}
static inline bool kit_ready(const kit_call *call) { return call->state == KIT_BUILT; }

kit_value *kit_argument(kit_call *call, const char *name, int32_t kind);
kit_value *kit_output(kit_call *call, const char *name, int32_t kind);
/* Gives the value `count` zeroed tensors, and returns the first. */
kit_tensor *kit_value_tensors(kit_call *call, kit_value *value, int64_t count, tenon_dtype dtype,
                              int32_t rank, const int64_t *shape);

/* kit_operand in the key dtype. */
kit_tensor *kit_input(kit_call *call, const char *name, int32_t rank, const int64_t *shape);
/* The same for indices along `axis`, each below `end`, of which the case may make one bad. With
 * `axis` at -1 the whole tensor is one line. */
kit_tensor *kit_indices(kit_call *call, const char *name, int32_t rank, const int64_t *shape,
                        int64_t axis, int64_t end);
kit_tensor *kit_shape_only(kit_call *call, const char *name, int32_t rank, const int64_t *shape);
/* A zeroed tensor output. It follows NAME.layout, and NAME.is, the input that it replaces. */
kit_tensor *kit_result(kit_call *call, const char *name, tenon_dtype dtype, int32_t rank,
                       const int64_t *shape);
void kit_integer(kit_call *call, const char *name, int32_t kind, int64_t integer);
/* One element of the key dtype, from the case's data. */
tenon_scalar kit_scalar(kit_call *call);
/* A tensor argument of one element, in host memory. */
void kit_host_element(kit_call *call, const char *name, tenon_scalar element);
/* Fills an input, as kit_input does. */
void kit_tensor_fill(kit_call *call, kit_tensor *tensor);

/* Whether a kernel has to run. If not, the case shows nothing about one. */
bool kit_call_launches(const kit_call *call);
bool kit_call_is_in_place(const kit_call *call);
void kit_call_swap_bad_index(kit_call *call);

static inline tenon_dtype kit_index_dtype(const kit_case *test) {
  return test->index32 ? TENON_INT32 : TENON_INT64;
}

/* The shape that the tensor has on the device. */
static inline void kit_tiled_shape(const kit_tensor *tensor, int64_t *shape) {
  memcpy(shape, tensor->shape, sizeof tensor->shape);
  shape[0] *= tensor->tiles;
}

static inline int64_t kit_tensor_bytes(const kit_tensor *tensor) {
  return tensor->count * (int64_t)tenon_dtype_size(tensor->dtype);
}

static inline uint64_t kit_part(const kit_tensor *tensor, int64_t part) {
  return kit_load(tensor->data, tensor->format.bytes, part);
}

static inline int64_t kit_integer_at(const kit_tensor *tensor, int64_t index) {
  return kit_to_integer(&tensor->format, kit_part(tensor, index));
}

static inline void kit_set(kit_tensor *to, int64_t to_index, const void *from, int64_t from_index) {
  const int parts = to->format.parts;
  for (int part = 0; part < parts; part++) {
    kit_store(to->data, to->format.bytes, to_index * parts + part,
              kit_load(from, to->format.bytes, from_index * parts + part));
  }
}

#endif
