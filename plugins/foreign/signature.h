/* C prototypes, and how C's types stand to dtypes. */
#ifndef TENON_FOREIGN_SIGNATURE_H
#define TENON_FOREIGN_SIGNATURE_H

#include <stdbool.h>
#include <tenon/types.h>

enum { SIGNATURE_MAX_PARAMETERS = 32 };

/* The type codes of tenon_dtype. */
enum { CODE_SIGNED = 0, CODE_UNSIGNED = 1, CODE_FLOAT = 2, CODE_COMPLEX = 5, CODE_BOOL = 6 };

/* A piece of the prototype's text. */
typedef struct span {
  const char *start;
  int length;
} span;

typedef struct c_type {
  tenon_dtype base; /* with the unsigned widths that tensors lack; 0 for void */
  bool is_char;
  bool is_const;
  bool is_pointer;
  span text; /* the whole declaration */
} c_type;

typedef struct signature {
  span name;
  c_type result;
  c_type parameters[SIGNATURE_MAX_PARAMETERS];
  int count;
} signature;

/* The result points into `text`. */
bool signature_parse(const char *text, signature *out_signature, char *problem, size_t capacity);

bool c_type_is_integer(const c_type *type);
bool c_type_holds(const c_type *type, int64_t value);
/* Whether a pointer of this type may point at elements of `dtype`. */
bool c_type_points_to(const c_type *type, tenon_dtype dtype);

/* In any letter case; 0 if unknown. */
tenon_dtype dtype_named(const char *name);
const char *dtype_name(tenon_dtype dtype);

#endif
