#include "save.h"

#include <inttypes.h>
#include <tenon/tenon.h>

#include "../ops/ops.h"

#include "support/npy.h"
#include "support/output.h"

#define MOST_BYTES (INT64_C(256) << 20)

typedef struct saving {
  output_folder folder;
  kit_call call;
  problem *why;
} saving;

static bool save_array(saving *to, const char *stem, const char *rest, tenon_dtype dtype,
                       int32_t rank, const int64_t *shape, const void *data) {
  char name[160];
  snprintf(name, sizeof name, "%s%s.npy", stem, rest);
  FILE *file = output_folder_add_file(&to->folder, name, to->why);
  const bool written = file && npy_write(file, dtype, rank, shape, data, to->why);
  return file && output_folder_close_file(&to->folder, file, name, to->why) && written;
}

static bool save_tensor(saving *to, const char *stem, const char *rest, const kit_tensor *tensor) {
  const int64_t bytes = kit_tensor_bytes(tensor);
  char *whole = bytes * tensor->tiles <= MOST_BYTES
                    ? kit_call_allocate(&to->call, bytes * tensor->tiles, 1)
                    : NULL;
  if (!whole) {
    return PROBLEM(to->why, "%s is too large", stem);
  }
  for (int64_t tile = 0; tensor->data && bytes && tile < tensor->tiles; tile++) {
    memcpy(whole + tile * bytes, tensor->data, (size_t)bytes);
  }
  int64_t shape[TENON_MAX_RANK];
  kit_tiled_shape(tensor, shape);
  return save_array(to, stem, rest, tensor->dtype, tensor->rank, shape, whole);
}

static bool save_value(saving *to, const char *prefix, const kit_value *value) {
  char stem[96];
  snprintf(stem, sizeof stem, "%s%s", prefix, value->name);
  switch (value->kind) {
  case TENON_KIND_TENSOR: return save_tensor(to, stem, "", value->tensors);
  case TENON_KIND_SCALAR:
    return save_array(to, stem, "", value->scalar.dtype, 0, NULL, &value->scalar.as);
  case TENON_KIND_SELECTED_ROWS:
    return output_folder_add_folder(&to->folder, stem, to->why) &&
           save_array(to, stem, "/rows", TENON_INT64, 1, &value->ints.count,
                      value->ints.count ? value->ints.items : &value->integer) &&
           save_array(to, stem, "/height", TENON_INT64, 0, NULL, &value->integer) &&
           save_tensor(to, stem, "/value", value->tensors);
  case TENON_KIND_TENSOR_LIST: break;
  default: return true;
  }
  bool saved = output_folder_add_folder(&to->folder, stem, to->why);
  for (int64_t i = 0; saved && i < value->tensor_count; i++) {
    char rest[24];
    snprintf(rest, sizeof rest, "/%" PRId64, i);
    saved = value->tensors[i].absent || save_tensor(to, stem, rest, &value->tensors[i]);
  }
  return saved;
}

static bool save_text(saving *to) {
  const kit_call *call = &to->call;
  FILE *file = output_folder_add_file(&to->folder, "case.txt", to->why);
  if (!file) {
    return false;
  }
  fprintf(file, "%s\n", kit_case_format(call->test).text);
  for (const kit_value *value = call->in; value < call->in + call->in_count; value++) {
    if (value->kind == TENON_KIND_INT) {
      fprintf(file, "%s=%" PRId64 "\n", value->name, value->integer);
    } else if (value->kind == TENON_KIND_INT_LIST) {
      fprintf(file, "%s=%s\n", value->name,
              kit_list_text(value->ints.count, value->ints.items).text);
    } else if (value->kind == TENON_KIND_DTYPE) {
      fprintf(file, "%s=%s\n", value->name, tenon_dtype_name((tenon_dtype)value->integer));
    } else if (value->kind == TENON_KIND_STRING) {
      fprintf(file, "%s=%s\n", value->name, value->text);
    }
  }
  return output_folder_close_file(&to->folder, file, "case.txt", to->why);
}

/* An earlier failure of the same name may have had a longer list. */
static bool is_array(const char *name) { return strstr(name, ".npy") != NULL; }

bool kit_save_case(const kit_case *test, const char *path, problem *why) {
  saving to = {.folder.is_stale = is_array, .why = why};
  kit_call *call = &to.call;
  kit_build_call(call, test);
  if (!(kit_ready(call) || PROBLEM(why, "there is too little free memory")) ||
      !output_folder_open(&to.folder, path, false, why)) {
    kit_call_release(call);
    return false;
  }
  kit_call_swap_bad_index(call);
  const bool has_results = !test->refused && !test->bad;
  bool saved = save_text(&to) && output_folder_add_folder(&to.folder, "expected", why);
  for (int i = 0; saved && i < call->in_count; i++) {
    saved = save_value(&to, "", &call->in[i]);
  }
  for (int i = 0; saved && has_results && i < call->out_count; i++) {
    saved = save_value(&to, "expected/", &call->out[i]);
  }
  kit_call_release(call);
  if (!saved) {
    output_folder_discard(&to.folder);
  }
  return saved && output_folder_commit(&to.folder, why);
}
