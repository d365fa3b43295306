#include "signature.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "expression.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SIGNED(type) TENON_DTYPE(CODE_SIGNED, 8 * sizeof(type), 1)
#define UNSIGNED(type) TENON_DTYPE(CODE_UNSIGNED, 8 * sizeof(type), 1)

typedef struct named_dtype {
  const char *name;
  tenon_dtype dtype;
} named_dtype;

static const named_dtype DTYPES[] = {
    {"bool", TENON_BOOL},       {"uint8", TENON_UINT8},         {"int8", TENON_INT8},
    {"int16", TENON_INT16},     {"int32", TENON_INT32},         {"int64", TENON_INT64},
    {"float16", TENON_FLOAT16}, {"bfloat16", TENON_BFLOAT16},   {"float32", TENON_FLOAT32},
    {"float64", TENON_FLOAT64}, {"complex64", TENON_COMPLEX64}, {"complex128", TENON_COMPLEX128},
    {"uint16", TENON_UINT16},   {"uint32", TENON_UINT32},       {"uint64", TENON_UINT64}};

/* Without `signed` and `unsigned`, which are read apart. */
static const named_dtype C_TYPES[] = {{"void", 0},
                                      {"bool", TENON_BOOL},
                                      {"_Bool", TENON_BOOL},
                                      {"char", TENON_DTYPE(CHAR_MIN ? 0 : 1, 8, 1)},
                                      {"short", SIGNED(short)},
                                      {"short int", SIGNED(short)},
                                      {"int", SIGNED(int)},
                                      {"long", SIGNED(long)},
                                      {"long int", SIGNED(long)},
                                      {"long long", SIGNED(long long)},
                                      {"long long int", SIGNED(long long)},
                                      {"int8_t", SIGNED(int8_t)},
                                      {"int16_t", SIGNED(int16_t)},
                                      {"int32_t", SIGNED(int32_t)},
                                      {"int64_t", SIGNED(int64_t)},
                                      {"uint8_t", UNSIGNED(uint8_t)},
                                      {"uint16_t", UNSIGNED(uint16_t)},
                                      {"uint32_t", UNSIGNED(uint32_t)},
                                      {"uint64_t", UNSIGNED(uint64_t)},
                                      {"size_t", UNSIGNED(size_t)},
                                      {"ssize_t", SIGNED(size_t)},
                                      {"ptrdiff_t", SIGNED(ptrdiff_t)},
                                      {"float", TENON_FLOAT32},
                                      {"double", TENON_FLOAT64},
                                      {"float complex", TENON_COMPLEX64},
                                      {"float _Complex", TENON_COMPLEX64},
                                      {"double complex", TENON_COMPLEX128},
                                      {"double _Complex", TENON_COMPLEX128}};

tenon_dtype dtype_named(const char *name) {
  for (size_t i = 0; i < COUNT(DTYPES); i++) {
    if (strcasecmp(DTYPES[i].name, name) == 0) {
      return DTYPES[i].dtype;
    }
  }
  return 0;
}

const char *dtype_name(tenon_dtype dtype) {
  for (size_t i = 0; i < COUNT(DTYPES); i++) {
    if (DTYPES[i].dtype == dtype) {
      return DTYPES[i].name;
    }
  }
  return "another dtype";
}

bool c_type_is_integer(const c_type *type) {
  const uint32_t code = tenon_dtype_code(type->base);
  return type->base && code != CODE_FLOAT && code != CODE_COMPLEX;
}

bool c_type_holds(const c_type *type, int64_t value) {
  const uint32_t bits = tenon_dtype_bits(type->base);
  switch (tenon_dtype_code(type->base)) {
  case CODE_BOOL: return value == 0 || value == 1;
  case CODE_UNSIGNED: return value >= 0 && (bits == 64 || value >> bits == 0);
  case CODE_SIGNED: return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
  default: return true;
  }
}

bool c_type_points_to(const c_type *type, tenon_dtype dtype) {
  switch (dtype) {
  case TENON_FLOAT16:
  case TENON_BFLOAT16: return !type->base || type->base == UNSIGNED(uint16_t);
  case TENON_COMPLEX64: return !type->base || type->base == dtype || type->base == TENON_FLOAT32;
  case TENON_COMPLEX128: return !type->base || type->base == dtype || type->base == TENON_FLOAT64;
  default:
    return !type->base || type->base == dtype || (type->is_char && tenon_dtype_size(dtype) == 1);
  }
}

static const char *skip_space(const char *text) { return text + strspn(text, " \t\r\n"); }

static bool is_one_of(span word, const char *words) {
  char padded[24];
  return snprintf(padded, sizeof padded, " %.*s ", word.length, word.start) < (int)sizeof padded &&
         strstr(words, padded);
}

static const named_dtype *find_type(const char *words) {
  for (size_t i = 0; i < COUNT(C_TYPES); i++) {
    if (strcmp(C_TYPES[i].name, words) == 0) {
      return &C_TYPES[i];
    }
  }
  return NULL;
}

/* Reads "const unsigned int *name" or the like. Gives NULL if the type is not one that we know. */
static const char *parse_declaration(const char *at, c_type *type, span *name) {
  static const char KEYWORDS[] = " void char short int long float double complex _Complex ";
  char words[40] = "";
  int sign = -1;
  bool is_enum = false;
  *name = (span){at, 0};
  for (;; at = skip_space(at)) {
    const span word = {at, (int)identifier_length(at)};
    const size_t used = strlen(words);
    if (*at == '*' && !type->is_pointer && !name->length) {
      type->is_pointer = true;
      at++;
      continue;
    }
    if (!word.length) {
      break;
    }
    at += word.length;
    if (name->length) {
      return NULL;
    }
    if (is_one_of(word, " const ")) {
      type->is_const |= !type->is_pointer;
    } else if (is_one_of(word, " signed unsigned ")) {
      sign = *word.start == 's' ? CODE_SIGNED : CODE_UNSIGNED;
    } else if (is_one_of(word, " enum ")) {
      is_enum = true;
    } else if (is_one_of(word, " extern restrict __restrict volatile ")) {
      continue;
    } else if (is_enum && !used) {
      snprintf(words, sizeof words, "int");
    } else if (is_one_of(word, KEYWORDS) || (!used && sign < 0)) {
      snprintf(words + used, sizeof words - used, "%s%.*s", used ? " " : "", word.length,
               word.start);
    } else {
      *name = word;
    }
  }
  if (*at == '[' && *skip_space(at + 1) == ']' && !type->is_pointer) {
    type->is_pointer = true;
    at = skip_space(skip_space(at + 1) + 1);
  }
  const named_dtype *found = find_type(*words || sign < 0 ? words : "int");
  if (!found || *at == '*') {
    return NULL;
  }
  type->base = found->dtype;
  type->is_char = strcmp(words, "char") == 0;
  if (sign >= 0) {
    if (!c_type_is_integer(type)) {
      return NULL;
    }
    type->base = TENON_DTYPE((uint32_t)sign, tenon_dtype_bits(type->base), 1U);
  }
  return at;
}

static const char *read_declaration(const char *at, c_type *type, span *name, char *problem,
                                    size_t capacity) {
  at = skip_space(at);
  const size_t length = strcspn(at, ",()");
  *type = (c_type){.text = {at, length < 80 ? (int)length : 80}};
  const char *end = parse_declaration(at, type, name);
  if (strncmp(at, "...", 3) == 0) {
    /* libffi needs another set-up for these, and C promotes their values. */
    snprintf(problem, capacity, "a function with \"...\" cannot be bound");
  } else if (!end) {
    snprintf(problem, capacity,
             "\"%.*s\" is not a number, a pointer to numbers or void; in place of a typedef, write "
             "the C type that it stands for",
             type->text.length, at);
  }
  return end;
}

bool signature_parse(const char *text, signature *out_signature, char *problem, size_t capacity) {
  static const char FORM[] = "it must be a prototype, such as \"void f(int n, float *x)\"";
  signature *self = out_signature;
  self->count = 0;
  if (strstr(text, "\xc2\xa0")) {
    snprintf(problem, capacity, "it has a no-break space, as from a web page; type a plain one");
    return false;
  }
  snprintf(problem, capacity, "%s", FORM);
  const char *at = strchr(text, '(')
                       ? read_declaration(text, &self->result, &self->name, problem, capacity)
                       : NULL;
  if (!at || *at != '(' || !self->name.length) {
    return false;
  }
  for (bool more = *skip_space(at + 1) != ')'; more; more = *at == ',') {
    if (self->count == SIGNATURE_MAX_PARAMETERS) {
      snprintf(problem, capacity, "a function has at most %d parameters", SIGNATURE_MAX_PARAMETERS);
      return false;
    }
    c_type *type = &self->parameters[self->count];
    span name;
    at = read_declaration(at + 1, type, &name, problem, capacity);
    if (!at) {
      return false;
    }
    if (type->base || type->is_pointer) {
      self->count++;
    } else if (self->count || name.length || *at != ')') {
      snprintf(problem, capacity, "a parameter cannot be void");
      return false;
    }
  }
  at = *at == '(' ? skip_space(at + 1) : at;
  return *at == ')' && !at[1 + strspn(at + 1, "; \t\r\n")];
}
