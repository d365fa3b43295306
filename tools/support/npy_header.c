#include "npy_header.h"

#include <fnmatch.h>
#include <string.h>

enum { SPELLINGS = 5 };

/* The format allows whatever numpy.dtype() takes, and some other writers use its letters or names.
 * The letters whose size depends on the writer's platform are left out. */
static const struct {
  tenon_dtype dtype;
  const char *spellings[SPELLINGS];
} types[] = {
    {TENON_BOOL, {"b1", "?", "bool"}},
    {TENON_UINT8, {"u1", "B", "uint8"}},
    {TENON_UINT16, {"u2", "H", "uint16"}},
    {TENON_UINT32, {"u4", "I", "uint32"}},
    {TENON_UINT64, {"u8", "Q", "uint64"}},
    {TENON_INT8, {"i1", "b", "int8"}},
    {TENON_INT16, {"i2", "h", "int16"}},
    {TENON_INT32, {"i4", "i", "int32"}},
    {TENON_INT64, {"i8", "q", "int64"}},
    {TENON_FLOAT16, {"f2", "e", "float16", "half"}},
    {TENON_BFLOAT16, {"V2", "bfloat16"}},
    {TENON_FLOAT32, {"f4", "f", "float32", "single"}},
    {TENON_FLOAT64, {"f8", "d", "float64", "float", "double"}},
    {TENON_COMPLEX64, {"c8", "F", "complex64"}},
    {TENON_COMPLEX128, {"c16", "D", "complex128", "complex"}},
    {TENON_FLOAT8_E4M3FN, {"V1"}},
    {TENON_FLOAT8_E5M2, {"f1"}},
};
enum { TYPE_COUNT = sizeof types / sizeof *types };

const char *npy_type_code(tenon_dtype dtype) {
  for (size_t i = 0; i < TYPE_COUNT; i++) {
    if (types[i].dtype == dtype) {
      return types[i].spellings[0];
    }
  }
  return NULL;
}

typedef struct parser {
  const char *text;
  const char *at;
  problem *why;
} parser;

static bool expected(const parser *p, const char *what) {
  return PROBLEM(p->why, "its header is damaged: expected %s at byte %td, but found \"%.16s\"",
                 what, p->at - p->text, p->at);
}

static void skip_space(parser *p) { p->at += strspn(p->at, " \t\r\n\f"); }

static bool take(parser *p, const char *token) {
  skip_space(p);
  size_t length = strlen(token);
  if (strncmp(p->at, token, length) != 0) {
    return false;
  }
  p->at += length;
  return true;
}

/* Python 2 may have written u'...'. No key and no type that is read needs an escape. */
static bool parse_string(parser *p, char *out, size_t capacity) {
  skip_space(p);
  const char *quote = p->at + (*p->at == 'u');
  const char *end = *quote == '\'' || *quote == '"' ? strchr(quote + 1, *quote) : NULL;
  if (!end || (size_t)(end - quote) > capacity) {
    return expected(p, "a short quoted string");
  }
  memcpy(out, quote + 1, (size_t)(end - quote - 1));
  out[end - quote - 1] = '\0';
  p->at = end + 1;
  return true;
}

static bool refuse_type(const char *descr, const char *code, problem *why) {
  static const struct {
    const char *pattern, *what, *remedy;
  } known[] = {
      {"O*", "pickled Python objects",
       "save numbers instead, as in np.array(a.tolist(), 'float32')"},
      {"[SU]*", "strings", "convert it to numbers, as in a.astype('float64')"},
      {"[Mm]8*", "dates or durations", "convert it with a.astype('int64')"},
      {"f1[26]", "long doubles", "convert it with a.astype('float64')"},
      {"c[23][24]", "complex long doubles", "convert it with a.astype('complex128')"},
      {"V*", "raw bytes", "give it a numeric type with a.view()"},
  };
  for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
    if (fnmatch(known[i].pattern, code, 0) == 0) {
      return PROBLEM(why, "it holds %s (dtype '%s'), which Tenon does not support; %s",
                     known[i].what, descr, known[i].remedy);
    }
  }
  return PROBLEM(why, "its dtype '%s' is not one that Tenon supports; convert it with a.astype()",
                 descr);
}

static bool parse_descr(parser *p, npy_header *header) {
  if (take(p, "[") || take(p, "(")) {
    return PROBLEM(p->why, "it holds a structured array (records), which Tenon does not support; "
                           "save one field, as in np.save(path, a['name'])");
  }
  char descr[64] = "";
  if (!parse_string(p, descr, sizeof descr)) {
    return false;
  }
  const char *code = descr + (*descr && strchr("<>|=", *descr));
  header->swapped = (*descr == '<' || *descr == '>') && *descr != NPY_NATIVE_ORDER;
  for (size_t i = 0; i < TYPE_COUNT; i++) {
    for (size_t s = 0; s < SPELLINGS && types[i].spellings[s]; s++) {
      if (strcmp(code, types[i].spellings[s]) == 0) {
        header->array.dtype = types[i].dtype;
        return true;
      }
    }
  }
  return refuse_type(descr, code, p->why);
}

static bool parse_order(parser *p, npy_header *header) {
  header->fortran_order = take(p, "True");
  return header->fortran_order || take(p, "False") || expected(p, "True or False");
}

static bool parse_extent(parser *p, int64_t *out_extent) {
  skip_space(p);
  if (*p->at < '0' || *p->at > '9') {
    return expected(p, "an extent of 0 or more");
  }
  int64_t extent = 0;
  for (; *p->at >= '0' && *p->at <= '9'; p->at++) {
    if (__builtin_mul_overflow(extent, 10, &extent) ||
        __builtin_add_overflow(extent, *p->at - '0', &extent)) {
      return PROBLEM(p->why, "its header claims an extent of 2^63 or more");
    }
  }
  p->at += *p->at == 'L'; /* Python 2's long */
  *out_extent = extent;
  return true;
}

static bool parse_shape(parser *p, npy_header *header) {
  if (!take(p, "(")) {
    return expected(p, "a shape in round brackets");
  }
  int32_t rank = 0;
  for (bool more = true; !take(p, ")"); more = take(p, ",")) {
    int64_t extent = 0;
    if (!more) {
      return expected(p, "',' or ')'");
    }
    if (!parse_extent(p, &extent)) {
      return false;
    }
    if (rank < TENON_MAX_RANK) {
      header->array.shape[rank] = extent;
    }
    rank++;
  }
  if (rank > TENON_MAX_RANK) {
    return PROBLEM(p->why, "it has rank %d, but the most that Tenon supports is %d", rank,
                   TENON_MAX_RANK);
  }
  header->array.rank = rank;
  return true;
}

/* As in NumPy, the other extents of an empty array must still multiply without overflow. */
static bool measure(npy_array *array, problem *why) {
  ptrdiff_t bytes = (ptrdiff_t)tenon_dtype_size(array->dtype);
  bool empty = false;
  for (int32_t axis = 0; axis < array->rank; axis++) {
    if (array->shape[axis] == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(bytes, array->shape[axis], &bytes)) {
      return PROBLEM(why, "its header claims a shape too large for any memory to hold");
    }
  }
  array->bytes = empty ? 0 : (size_t)bytes;
  return true;
}

bool npy_header_parse(const char *text, size_t length, npy_header *out_header, problem *why) {
  static const struct {
    const char *name;
    bool (*parse)(parser *p, npy_header *header);
  } keys[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
  enum { KEY_COUNT = sizeof keys / sizeof *keys };
  bool seen[KEY_COUNT] = {false};
  parser p = {text, text, why};
  *out_header = (npy_header){0};

  if (!take(&p, "{")) {
    return expected(&p, "'{'");
  }
  for (bool more = true; !take(&p, "}"); more = take(&p, ",")) {
    char name[64];
    if (!more) {
      return expected(&p, "',' or '}'");
    }
    if (!parse_string(&p, name, sizeof name)) {
      return false;
    }
    size_t k = 0;
    while (k < KEY_COUNT && strcmp(name, keys[k].name) != 0) {
      k++;
    }
    if (k == KEY_COUNT || seen[k]) {
      return PROBLEM(why, "its header has %s key '%s'",
                     k == KEY_COUNT ? "the unknown" : "more than one", name);
    }
    seen[k] = true;
    if (!take(&p, ":")) {
      return expected(&p, "':'");
    }
    if (!keys[k].parse(&p, out_header)) {
      return false;
    }
  }
  skip_space(&p);
  if (p.at != text + length) {
    return expected(&p, "only spaces");
  }
  for (size_t k = 0; k < KEY_COUNT; k++) {
    if (!seen[k]) {
      return PROBLEM(why, "its header lacks the key '%s'", keys[k].name);
    }
  }
  return measure(&out_header->array, why);
}
