#include "results.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "inputs.h"
#include "print.h"
#include "support/npy.h"
#include "support/output.h"
#include "support/text.h"

/* Takes each array of the outputs. `name` is its file's, less .npy: out, x_grad/0, out/rows. */
typedef struct sink {
  bool (*take)(struct sink *to, const char *name, const host_array *array, problem *why);
  output_folder *folder; /* NULL when printing */
  bool left_out;
} sink;

static bool give_tensor(sink *to, const char *name, tenon_tensor *tensor, problem *why) {
  void *data = NULL, *copy = NULL;
  size_t bytes = tenon_tensor_bytes(tensor);
  uint32_t flags = tenon_device_describe(tenon_tensor_device(tensor))->flags;
  tenon_status status;
  if ((flags & TENON_DEVICE_HOST_MEMORY) && tenon_tensor_is_contiguous(tensor)) {
    status = tenon_tensor_data(tensor, &data);
  } else {
    data = copy = malloc(bytes ? bytes : 1);
    if (!copy) {
      return PROBLEM(why, "out of memory for the %zu bytes of %s", bytes, name);
    }
    status = tenon_tensor_read(tensor, copy, bytes);
  }
  const host_array array = {tenon_tensor_dtype(tensor), tenon_tensor_rank(tensor),
                            tenon_tensor_shape(tensor), data};
  bool ok =
      status == TENON_OK ? to->take(to, name, &array, why) : PROBLEM(why, "%s", tenon_last_error());
  free(copy);
  return ok;
}

static bool give_selected_rows(sink *to, const char *name, const tenon_selected_rows *selected,
                               problem *why) {
  tenon_ints rows = tenon_selected_rows_rows(selected);
  int64_t height = tenon_selected_rows_height(selected);
  char rows_name[PATH_MAX], height_name[PATH_MAX], value_name[PATH_MAX];
  snprintf(rows_name, PATH_MAX, "%s/rows", name);
  snprintf(height_name, PATH_MAX, "%s/height", name);
  snprintf(value_name, PATH_MAX, "%s/value", name);
  return to->take(to, rows_name, &(host_array){TENON_INT64, 1, &rows.count, rows.items}, why) &&
         to->take(to, height_name, &(host_array){TENON_INT64, 0, NULL, &height}, why) &&
         give_tensor(to, value_name, tenon_selected_rows_value(selected), why);
}

static bool give_output(sink *to, const char *name, const tenon_value *output, problem *why) {
  if (output->kind == TENON_KIND_TENSOR) {
    return give_tensor(to, name, output->as.tensor, why);
  }
  if (to->folder && !output_folder_add_folder(to->folder, name, why)) {
    return false;
  }
  if (output->kind == TENON_KIND_SELECTED_ROWS) {
    return give_selected_rows(to, name, output->as.rows, why);
  }
  if (!to->folder && output->as.list.count == 0) {
    text_terminal(stdout, name);
    puts(": no tensors");
  }
  for (int64_t i = 0; i < output->as.list.count; i++) {
    char entry[PATH_MAX];
    snprintf(entry, sizeof entry, "%s/%" PRId64, name, i);
    if (!give_tensor(to, entry, output->as.list.items[i], why)) {
      return false;
    }
  }
  return true;
}

static bool give_all(sink *to, const tenon_schema *schema, const tenon_value *outputs,
                     problem *why) {
  for (int32_t i = 0; i < schema->output_count; i++) {
    if (!give_output(to, schema->outputs[i]->name, &outputs[i], why)) {
      return false;
    }
  }
  return true;
}

static bool print_one(sink *to, const char *name, const host_array *array, problem *why) {
  (void)why;
  text_terminal_format(stdout, "%s: ", name);
  print_array_type(array->dtype, array->rank, array->shape);
  putchar('\n');
  to->left_out |= print_array(array);
  return true;
}

bool results_print(const tenon_schema *schema, const tenon_value *outputs, problem *why) {
  sink terminal = {.take = print_one};
  if (!give_all(&terminal, schema, outputs, why)) {
    return false;
  }
  if (terminal.left_out) {
    puts("(shortened; -o DIR saves every element)");
  }
  return true;
}

static bool save_one(sink *to, const char *name, const host_array *array, problem *why) {
  char file[PATH_MAX + 8];
  snprintf(file, sizeof file, "%s.npy", name);
  FILE *stream = output_folder_add_file(to->folder, file, why);
  if (!stream) {
    return false;
  }
  if (!npy_write(stream, array->dtype, array->rank, array->shape, array->data, why)) {
    fclose(stream);
    return false;
  }
  return output_folder_close_file(to->folder, stream, file, why);
}

static void announce(const char *folder, const char *name, const tenon_value *output) {
  const tenon_tensor *tensor = NULL;
  text_terminal_format(stdout, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                       name);
  if (output->kind == TENON_KIND_TENSOR) {
    fputs(".npy: ", stdout);
    tensor = output->as.tensor;
  } else if (output->kind == TENON_KIND_SELECTED_ROWS) {
    printf("/: SelectedRows of height %" PRId64 ", value ",
           tenon_selected_rows_height(output->as.rows));
    tensor = tenon_selected_rows_value(output->as.rows);
  } else {
    printf("/: list of %" PRId64 "%s", output->as.list.count,
           output->as.list.count ? ", each " : "");
    tensor = output->as.list.count ? output->as.list.items[0] : NULL;
  }
  if (tensor) {
    print_array_type(tenon_tensor_dtype(tensor), tenon_tensor_rank(tensor),
                     tenon_tensor_shape(tensor));
  }
  putchar('\n');
}

/* So that a shorter list leaves no tail of a longer one behind. */
static bool is_earlier_output(const char *name) {
  return is_list_entry(name) || strcmp(name, "rows.npy") == 0 || strcmp(name, "value.npy") == 0 ||
         strcmp(name, "height.npy") == 0;
}

bool results_save(const tenon_schema *schema, const tenon_value *outputs, const char *folder,
                  problem *why) {
  output_folder files;
  if (!output_folder_open(&files, folder, false, why)) {
    return false;
  }
  files.is_stale = is_earlier_output;
  if (!give_all(&(sink){.take = save_one, .folder = &files}, schema, outputs, why)) {
    output_folder_discard(&files);
    return false;
  }
  if (!output_folder_commit(&files, why)) {
    return false;
  }
  for (int32_t i = 0; i < schema->output_count; i++) {
    announce(folder, schema->outputs[i]->name, &outputs[i]);
  }
  return true;
}
