/* SelectedRows, and the grouping of their rows that kernels are given. */
#ifndef TENON_CORE_TENSOR_SELECTED_ROWS_H
#define TENON_CORE_TENSOR_SELECTED_ROWS_H

#include "tensor/tensor.h"

struct tenon_selected_rows {
  atomic_size_t references;
  tenon_tensor *value;
  int64_t height;
  int64_t *rows;
  int64_t row_count;
};

tenon_status tn_rows_copy(tenon_ints rows, int64_t **out_rows);
/* Checks the rows, and fills in the view, with groups if they are asked for. */
tenon_status tn_rows_view(const char *name, const tenon_selected_rows *selected, bool grouped,
                          tn_arena *arena, tenon_rows_view *view);

#endif
