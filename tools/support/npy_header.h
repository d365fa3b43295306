/* The header of a .npy file: a Python dictionary literal. Only npy.c needs this. */
#ifndef TENON_SUPPORT_NPY_HEADER_H
#define TENON_SUPPORT_NPY_HEADER_H

#include "npy.h"

#define NPY_NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<')

typedef struct npy_header {
  npy_array array; /* all but its data */
  bool swapped;    /* the file has the other byte order */
  bool fortran_order;
} npy_header;

/* `text` has `length` bytes and then a NUL. */
bool npy_header_parse(const char *text, size_t length, npy_header *out_header, problem *why);
/* Such as "f4"; or NULL. */
const char *npy_type_code(tenon_dtype dtype);

#endif
