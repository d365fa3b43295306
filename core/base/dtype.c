#include "base/dtype.h"

#include "base/error.h"

static const struct {
  tenon_dtype dtype;
  const char *name;
} dtypes[TN_DTYPE_COUNT] = {
    {TENON_BOOL, "bool"},
    {TENON_UINT8, "uint8"},
    {TENON_INT8, "int8"},
    {TENON_INT16, "int16"},
    {TENON_INT32, "int32"},
    {TENON_INT64, "int64"},
    {TENON_FLOAT16, "float16"},
    {TENON_BFLOAT16, "bfloat16"},
    {TENON_FLOAT32, "float32"},
    {TENON_FLOAT64, "float64"},
    {TENON_COMPLEX64, "complex64"},
    {TENON_COMPLEX128, "complex128"},
    {TENON_FLOAT8_E4M3FN, "float8_e4m3fn"},
    {TENON_FLOAT8_E5M2, "float8_e5m2"},
    {TENON_UINT16, "uint16"},
    {TENON_UINT32, "uint32"},
    {TENON_UINT64, "uint64"},
};

int tn_dtype_index(tenon_dtype dtype) {
#pragma GCC unroll 32
  for (int i = 0; i < TN_DTYPE_COUNT; i++) {
    if (dtypes[i].dtype == dtype) {
      return i;
    }
  }
  return -1;
}

static int find(tn_word name) {
  for (int i = 0; i < TN_DTYPE_COUNT; i++) {
    if (tn_word_is(name, dtypes[i].name)) {
      return i;
    }
  }
  return -1;
}

tenon_dtype tenon_dtype_at(size_t index) {
  return index < TN_DTYPE_COUNT ? dtypes[index].dtype : 0;
}

const char *tenon_dtype_name(tenon_dtype dtype) {
  const int index = tn_dtype_index(dtype);
  return index < 0 ? NULL : dtypes[index].name;
}

tn_text tn_dtype_text(tenon_dtype dtype) {
  tn_text text = {""};
  const char *name = tenon_dtype_name(dtype);
  if (name) {
    tn_text_add(&text, "%s", name);
  } else {
    tn_text_add(&text, "(code %u, %u bits, %u lanes)", tenon_dtype_code(dtype),
                tenon_dtype_bits(dtype), tenon_dtype_lanes(dtype));
  }
  return text;
}

uint32_t tn_dtype_mask(const char *names, tn_text *unknown) {
  uint32_t mask = 0;
  for (tn_word name; tn_next_word(&names, ',', &name);) {
    const int index = find(name);
    if (index >= 0) {
      mask |= 1U << index;
    } else if (name.length) {
      tn_text_add(unknown, "%s%.*s", unknown->chars[0] ? ", " : "", name.length, name.chars);
    }
  }
  return mask;
}

tn_text tn_dtype_mask_text(uint32_t mask) {
  tn_text text = {""};
  for (int i = 0; i < TN_DTYPE_COUNT; i++) {
    if (mask >> i & 1) {
      tn_text_list(&text, dtypes[i].name);
    }
  }
  return text;
}

tenon_status tenon_dtype_parse(const char *name, tenon_dtype *out_dtype) {
  TN_REQUIRE(name);
  TN_REQUIRE(out_dtype);
  const int index = find(tn_word_of(name));
  if (index < 0) {
    return tn_invalid("'%.100s' is not a dtype; the dtypes are %s", name,
                      tn_dtype_mask_text(~0U).chars);
  }
  *out_dtype = dtypes[index].dtype;
  return TENON_OK;
}
