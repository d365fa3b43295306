#include "tensor/selected_rows.h"

tenon_status tn_rows_copy(tenon_ints rows, int64_t **out_rows) {
  if (rows.count < 0 || rows.count >= (int64_t)(PTRDIFF_MAX / sizeof(int64_t)) ||
      (rows.count && !rows.items)) {
    return tn_invalid("rows has a count of %lld%s, but it must be a list of 0 or more",
                      (long long)rows.count, rows.items ? "" : " and no items");
  }
  int64_t *copy = malloc((size_t)(rows.count + 1) * sizeof *copy);
  if (!copy) {
    return tn_no_memory();
  }
  if (rows.count) {
    memcpy(copy, rows.items, (size_t)rows.count * sizeof *copy);
  }
  *out_rows = copy;
  return TENON_OK;
}

static tenon_status check_height(int64_t height) {
  return height < 0 ? tn_invalid("height is %lld, but it cannot be negative", (long long)height)
                    : TENON_OK;
}

tenon_status tenon_selected_rows_create(tenon_ints rows, int64_t height, tenon_tensor *value,
                                        tenon_selected_rows **out_selected) {
  TN_REQUIRE(value);
  TN_REQUIRE(out_selected);
  TN_TRY(check_height(height));
  if (value->view.rank < 1 || !value->storage) {
    return tn_invalid("value is %s, but a SelectedRows needs elements of rank 1 or more",
                      value->storage ? "of rank 0" : "shape-only");
  }
  int64_t *copy;
  TN_TRY(tn_rows_copy(rows, &copy));
  tenon_selected_rows *selected = malloc(sizeof *selected);
  if (!selected) {
    free(copy);
    return tn_no_memory();
  }
  *selected = (tenon_selected_rows){1, tenon_tensor_retain(value), height, copy, rows.count};
  *out_selected = selected;
  return TENON_OK;
}

tenon_selected_rows *tenon_selected_rows_retain(tenon_selected_rows *selected) {
  if (selected) {
    atomic_fetch_add_explicit(&selected->references, 1, memory_order_relaxed);
  }
  return selected;
}

void tenon_selected_rows_release(tenon_selected_rows *selected) {
  if (selected && atomic_fetch_sub(&selected->references, 1) == 1) {
    tenon_tensor_release(selected->value);
    free(selected->rows);
    free(selected);
  }
}

tenon_ints tenon_selected_rows_rows(const tenon_selected_rows *selected) {
  return selected ? (tenon_ints){selected->rows, selected->row_count} : (tenon_ints){NULL, 0};
}

int64_t tenon_selected_rows_height(const tenon_selected_rows *selected) {
  return selected ? selected->height : 0;
}

tenon_tensor *tenon_selected_rows_value(const tenon_selected_rows *selected) {
  return selected ? selected->value : NULL;
}

tenon_status tenon_selected_rows_set_rows(tenon_selected_rows *selected, tenon_ints rows) {
  TN_REQUIRE(selected);
  int64_t *copy;
  TN_TRY(tn_rows_copy(rows, &copy));
  free(selected->rows);
  selected->rows = copy;
  selected->row_count = rows.count;
  return TENON_OK;
}

tenon_status tenon_selected_rows_set_height(tenon_selected_rows *selected, int64_t height) {
  TN_REQUIRE(selected);
  TN_TRY(check_height(height));
  selected->height = height;
  return TENON_OK;
}

/* A stable radix sort of the positions by row. It passes over only the bytes in which rows differ,
 * so its cost follows the count and hardly the height. Returns whichever array holds the result. */
static int64_t *sort_positions(const int64_t *rows, int64_t count, int64_t *order, int64_t *spare) {
  int64_t varying = 0;
  bool sorted = true;
  for (int64_t i = 0; i < count; i++) {
    order[i] = i;
    varying |= rows[i] ^ rows[0];
    sorted &= i == 0 || rows[i - 1] <= rows[i];
  }
  for (int shift = 0; !sorted && shift < 64 && varying >> shift; shift += 8) {
    int64_t starts[257] = {0};
    for (int64_t i = 0; i < count; i++) {
      starts[(rows[i] >> shift & 255) + 1]++;
    }
    for (int digit = 1; digit < 256; digit++) {
      starts[digit] += starts[digit - 1];
    }
    for (int64_t i = 0; i < count; i++) {
      spare[starts[rows[order[i]] >> shift & 255]++] = order[i];
    }
    int64_t *const result = spare;
    spare = order;
    order = result;
  }
  return order;
}

static tenon_status group(tn_arena *arena, tenon_rows_view *view) {
  const size_t room = (size_t)view->row_count + 1;
  int64_t *first = tn_arena_take(arena, room * sizeof *first);
  int64_t *second = tn_arena_take(arena, room * sizeof *second);
  int64_t *starts = tn_arena_take(arena, room * sizeof *starts);
  if (!first || !second || !starts) {
    return tn_no_memory();
  }
  const int64_t *order = sort_positions(view->rows, view->row_count, first, second);
  int64_t *distinct = order == first ? second : first;
  int64_t groups = 0;
  for (int64_t i = 0; i < view->row_count; i++) {
    const int64_t row = view->rows[order[i]];
    if (!groups || distinct[groups - 1] != row) {
      distinct[groups] = row;
      starts[groups++] = i;
    }
  }
  starts[groups] = view->row_count;
  view->group_count = groups;
  view->group_rows = distinct;
  view->group_starts = starts;
  view->order = order;
  return TENON_OK;
}

tenon_status tn_rows_view(const char *name, const tenon_selected_rows *selected, bool grouped,
                          tn_arena *arena, tenon_rows_view *view) {
  if (selected->row_count != selected->value->shape[0]) {
    return tn_invalid("%s has %lld rows, but it needs one for each of the %lld rows of its value",
                      name, (long long)selected->row_count, (long long)selected->value->shape[0]);
  }
  for (int64_t i = 0; i < selected->row_count; i++) {
    if (selected->rows[i] < 0 || selected->rows[i] >= selected->height) {
      return tn_invalid("%s.rows[%lld] is %lld, but it must be at least 0 and below the height, "
                        "which is %lld",
                        name, (long long)i, (long long)selected->rows[i],
                        (long long)selected->height);
    }
  }
  *view = (tenon_rows_view){sizeof *view,           0,
                            &selected->value->view, selected->height,
                            selected->rows,         selected->row_count};
  return grouped ? group(arena, view) : TENON_OK;
}
