/* Reads attribute values from text. */
#ifndef TENON_CORE_BASE_VALUE_H
#define TENON_CORE_BASE_VALUE_H

#include "base/text.h"

/* Reads a whole word as a decimal integer or a real number; false if it is not one. */
bool tn_parse_int(tn_word word, int64_t *out_number);
bool tn_parse_real(tn_word word, double *out_number);
/* Such as "a tensor list". */
const char *tn_kind_text(int32_t kind);

/* Frees what tenon_value_parse allocated. */
void tn_attribute_free(const tenon_value *value);

#endif
