/* A case: a few numbers from which a call's arguments, their places in device memory and the
 * expected results all follow. It is a plain value, so it crosses a pipe, shrinks field by field
 * and prints as one line. Zero is the simplest value of every field. */
#ifndef TENON_KIT_CASE_H
#define TENON_KIT_CASE_H

#include <tenon/types.h>

#include "support/problem.h"

enum {
  KIT_DATA_COUNT,    /* 1, 2, 3 and on: easy to read in a report */
  KIT_DATA_NOISE,    /* full precision: floats near 1, integers anywhere */
  KIT_DATA_BITS,     /* any bit pattern */
  KIT_DATA_SPECIAL,  /* NaNs, infinities, zeros, denormals and extremes */
  KIT_DATA_SMALL,    /* small whole numbers: many ties, and exact sums */
  KIT_DATA_ONES,     /* all 1 */
  KIT_DATA_RISING,   /* a noisy ramp */
  KIT_DATA_FALLING,  /* the same, downward */
  KIT_DATA_CLOSE,    /* large values that differ in their last bits */
  KIT_DATA_ZEROS,    /* +0 and -0 */
  KIT_DATA_TINY,     /* denormals */
  KIT_DATA_LOWEST,   /* mostly the least value */
  KIT_DATA_HIGHEST,  /* mostly the greatest */
  KIT_DATA_NEGATIVE, /* noise below zero */
  KIT_DATA_POSITIVE, /* noise above zero */
  KIT_DATA_RARE_NAN, /* noise with a few NaNs */
  KIT_DATA_ONE_NAN,  /* 1, 3, NaN, 5, 4, over and over */
  KIT_DATA_PATTERNS
};

enum {
  KIT_INDEX_IDENTITY,
  KIT_INDEX_RANDOM,
  KIT_INDEX_SCAN,   /* as a scan gives: each is its own position, or the one before it again */
  KIT_INDEX_RUNS,   /* the same, with long runs */
  KIT_INDEX_SORTED, /* ascending, but not as a scan gives */
  KIT_INDEX_NEARLY, /* as a scan gives, but for a rare stray */
  KIT_INDEX_REVERSED,
  KIT_INDEX_FIRST,
  KIT_INDEX_LAST,
  KIT_INDEX_PATTERNS
};

enum {
  KIT_BAD_NONE,
  KIT_BAD_EXTENT, /* the first value past the range */
  KIT_BAD_NEGATIVE,
  KIT_BAD_HIGHEST,
  KIT_BAD_LOWEST,
  KIT_BAD_WRAPPED, /* in range once cut to half its bits */
  KIT_BAD_KINDS
};

enum {
  KIT_ABSENT_NONE,
  KIT_ABSENT_FIRST,
  KIT_ABSENT_LAST,
  KIT_ABSENT_ALTERNATE,
  KIT_ABSENT_RANDOM,
  KIT_ABSENT_MOST,  /* all but one */
  KIT_ABSENT_EMPTY, /* every other output has no elements */
  KIT_ABSENT_SHORT, /* the list ends early */
  KIT_ABSENT_ALL,
  KIT_ABSENT_KINDS
};

enum {
  KIT_LAYOUT_DENSE,
  KIT_LAYOUT_TRANSPOSED,
  KIT_LAYOUT_GAPS,
  KIT_LAYOUT_REVERSED,
  KIT_LAYOUT_BROADCAST, /* the first axis has stride 0 */
  KIT_LAYOUT_SHUFFLED,  /* axes in any order, some with gaps and some reversed */
  KIT_LAYOUT_REPEATED,  /* the last axis has stride 0 */
  KIT_LAYOUTS
};

static inline bool kit_has_zero_stride(int64_t layout) {
  return layout == KIT_LAYOUT_BROADCAST || layout == KIT_LAYOUT_REPEATED;
}

enum { KIT_SHARE_NONE, KIT_SHARE_ALLOCATION, KIT_SHARE_TENSOR, KIT_SHARE_KINDS };
enum { KIT_EDGE_NONE, KIT_EDGE_END, KIT_EDGE_START, KIT_EDGES };
enum { KIT_RATE_ONE, KIT_RATE_HALF, KIT_RATE_FINE, KIT_RATE_NOISE, KIT_RATE_ZERO, KIT_RATES };

extern const char *const kit_pad_modes[4], *const kit_pad_formats[2],
                                               *const kit_layouts[KIT_LAYOUTS];

#define KIT_NAME_SIZE 64
#define KIT_MAX_THREADS 8

#define KIT_MAX_SETTINGS 32

/* A field that only the op's reference knows: an attribute such as ".axis=0,2", or something about
 * one operand, such as "y.layout=gaps". See operands.h. */
typedef struct kit_setting {
  char name[48], text[80];
} kit_setting;

typedef struct kit_case {
  char op[KIT_NAME_SIZE];
  tenon_dtype dtype;
  int32_t rank;
  int64_t shape[TENON_MAX_RANK]; /* of x, of ids, of the result of a fill, or of sparse values */
  int64_t paddings[6];
  int64_t tiles; /* above 1: the call repeats its tensors this often along their first axis */

  /* The attributes of the ops of release 1.0. Later ops use settings. */
  int64_t axis, stop_axis;
  int64_t count; /* of stacked tensors, of a table's rows, or of the rows that a fill keeps */
  int64_t width; /* of an embedding */
  int64_t mode, format;
  int64_t index32;     /* indices are int32 */
  int64_t padding_row; /* padding_idx + 1 */
  int64_t rate;        /* KIT_RATE_* */
  int64_t absent;      /* KIT_ABSENT_* */
  int64_t mixed;       /* an argument whose dtype is free differs from the key dtype */
  int64_t refused;     /* the arguments break a rule, so the call must fail */

  /* The data. */
  int64_t data, index, bad, seed;

  /* Where the tensors lie. */
  int64_t offset, out_offset; /* elements past an aligned place */
  int64_t layout;             /* KIT_LAYOUT_* of the inputs */
  int64_t share;              /* KIT_SHARE_* among the entries of a list */
  int64_t edge;               /* KIT_EDGE_*: inputs touch this end of their memory */
  int64_t in_place;
  int64_t together; /* inputs and outputs lie in one allocation */
  int64_t skip;     /* MiB at the start of that allocation that are unused */

  /* How it runs. */
  int64_t stream;      /* on a stream of its own */
  int64_t device;      /* this many devices on from the chosen one */
  int64_t threads;     /* on this many host threads at once */
  int64_t spread;      /* each of which takes the next device */
  int64_t decoy;       /* a call on zeros in the same memory comes first */
  int64_t restart;     /* it first runs in a runtime that then ends */
  int64_t repeats;     /* further runs */
  int64_t soak;        /* also watch for memory that repeated calls lose */
  int64_t flight;      /* this many calls, the case and its siblings, are queued together */
  int64_t streams;     /* that they take in turn */
  int64_t crowd;       /* each is queued this often again, on tensors of its own */
  int64_t launches;    /* further calls on the same tensors */
  int64_t against_cpu; /* the op is a plugin's, and its cpu kernel is the reference */
  int64_t derived;     /* the core may derive the op; else only its kernel may run */

  kit_setting settings[KIT_MAX_SETTINGS]; /* up to the first with no name; the rest is zero */
} kit_case;

int kit_setting_count(const kit_case *test);
/* The place of the setting with that full name, or -1. */
int kit_case_find(const kit_case *test, const char *name);
/* Sets OWNER.NAME; the op's own settings have the owner "". False if it does not fit, and the case
 * then has no meaning. */
__attribute__((format(printf, 4, 5))) bool kit_case_set(kit_case *test, const char *owner,
                                                        const char *name, const char *format, ...);
bool kit_case_set_list(kit_case *test, const char *owner, const char *name, int64_t count,
                       const int64_t *items);
void kit_case_unset(kit_case *test, int place);

/* The fields from `tiles` on, for the parser, the printer and the shrinker. */
typedef struct kit_field {
  const char *name;
  size_t offset;
  int64_t least, most;
  const char *const *words; /* the names of the values from 0, or NULL */
} kit_field;

extern const kit_field kit_fields[];
extern const int64_t kit_field_count;

/* Reads a value of the field with that name, which must exist. */
bool kit_parse_field(const char *name, const char *text, int64_t *out_value, problem *why);

static inline int64_t *kit_case_field(kit_case *test, const kit_field *field) {
  return (int64_t *)((char *)test + field->offset);
}

typedef struct kit_case_line {
  char text[1536 + KIT_MAX_SETTINGS * sizeof(kit_setting)];
} kit_case_line;

/* Such as "cummax float32 shape=2,3 axis=1 data=noise". */
kit_case_line kit_case_format(const kit_case *test);
bool kit_case_parse(const char *text, kit_case *out_test, problem *why);

/* Reads integers with commas between. Gives their count, or -1. */
int kit_parse_list(const char *text, int room, int64_t *items);
/* Copies the list's next name and moves past it; false at the end. */
bool kit_next_name(const char **list, char name[2 * KIT_NAME_SIZE]);
/* Whether a filter lets the name through, as NULL does all. */
bool kit_filter_has(const char *filter, const char *name);

/* The product of some extents, or -1 if one is negative or the product is beyond any memory. */
int64_t kit_span(const int64_t *shape, int64_t first, int64_t end);

#endif
