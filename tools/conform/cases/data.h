/* The patterns of data and of indices that case.h names. */
#ifndef TENON_KIT_DATA_H
#define TENON_KIT_DATA_H

#include "call.h"

void kit_fill_data(kit_call *call, kit_tensor *tensor);
/* For one element. With special data, the seed counts through the special values. */
void kit_fill_scalar(kit_call *call, kit_tensor *tensor);
/* The tensor is [any, length, inner], and each index is below `end`. */
void kit_fill_indices(kit_call *call, kit_tensor *tensor, int64_t length, int64_t inner,
                      int64_t end);

#define KIT_SPECIAL_VALUES 16

#endif
