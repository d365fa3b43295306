/* Reads and checks the indices in a plain int32 or int64 tensor on the host. */
#ifndef TENON_CORE_TENSOR_INDICES_H
#define TENON_CORE_TENSOR_INDICES_H

#include "base/macros.h"

static inline int64_t tn_index_at(const tenon_view *view, int64_t position) {
  const void *data = tenon_address(view->memory);
  return view->dtype == TENON_INT32 ? ((const int32_t *)data)[position]
                                    : ((const int64_t *)data)[position];
}

tenon_status tn_check_indices(const char *name, const tenon_view *view, int64_t limit);

#endif
