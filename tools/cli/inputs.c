#include "inputs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/npy.h"

static bool exists(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0;
}

static bool is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool core_ok(tenon_status status, problem *why) {
  return status == TENON_OK || PROBLEM(why, "%s", tenon_last_error());
}

__attribute__((format(printf, 3, 4))) static bool make_path(char path[PATH_MAX], problem *why,
                                                            const char *format, ...) {
  va_list values;
  va_start(values, format);
  int length = vsnprintf(path, PATH_MAX, format, values);
  va_end(values);
  return (length >= 0 && length < PATH_MAX) ||
         PROBLEM(why, "%.100s...: a path is limited to %d bytes", path, PATH_MAX - 1);
}

/* What the user meant by a path that names nothing as it is typed. It may have spaces or line ends
 * around it, from a list, or the BOM of the file that held the list; and a shell expands ~ neither
 * after a comma nor, in some shells, after =. */
static bool resolve(const char *text, size_t length, char path[PATH_MAX], problem *why) {
  if (!make_path(path, why, "%.*s", (int)length, text)) {
    return false;
  }
  if (exists(path)) {
    return true;
  }
  if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) {
    text += 3, length -= 3;
  }
  for (; length > 0 && isspace((unsigned char)*text); length--) {
    text++;
  }
  while (length > 0 && isspace((unsigned char)text[length - 1])) {
    length--;
  }
  if (length == 0) {
    return PROBLEM(why, "a file name is empty");
  }
  const char *home = length >= 2 && strncmp(text, "~/", 2) == 0 ? getenv("HOME") : NULL;
  return home ? make_path(path, why, "%s%.*s", home, (int)length - 1, text + 1)
              : make_path(path, why, "%.*s", (int)length, text);
}

static bool read_array(const char *path, bool shape_only, npy_array *array, problem *why) {
  bool is_standard_input = strcmp(path, "-") == 0;
  if (is_standard_input && isatty(STDIN_FILENO)) {
    return PROBLEM(why, "- means standard input, but that is a terminal");
  }
  if (is_standard_input) {
    return npy_read_descriptor(STDIN_FILENO, "standard input", array, why);
  }
  if (!(shape_only ? npy_read_shape : npy_read)(path, array, why)) {
    return false;
  }
  if (array->unread_bytes) {
    warn_user("%s: ignoring the %" PRIu64 " bytes after its first array", path,
              array->unread_bytes);
  }
  return true;
}

static bool read_tensor(tenon_runtime *runtime, const char *path, bool shape_only,
                        tenon_tensor **out_tensor, problem *why) {
  npy_array array;
  if (!read_array(path, shape_only, &array, why)) {
    return false;
  }
  if (shape_only) {
    free(array.data);
    return core_ok(tenon_tensor_shape_only(array.dtype, array.rank, array.shape, out_tensor), why);
  }
  const tenon_buffer buffer = {.struct_size = sizeof buffer,
                               .dtype = array.dtype,
                               .rank = array.rank,
                               .shape = array.shape,
                               .data = array.data,
                               .release = free,
                               .user_data = array.data};
  tenon_device *cpu = NULL;
  if (!core_ok(tenon_device_get(runtime, "cpu", &cpu), why) ||
      !core_ok(tenon_tensor_wrap(cpu, &buffer, out_tensor), why)) {
    free(array.data);
    return false;
  }
  return true;
}

/* A tensor of one element, or an operand of an elementwise op, may be given as a number. */
static bool read_single(tenon_runtime *runtime, const tenon_param *param, const char *path,
                        tenon_value *value, problem *why) {
  tenon_value number = {0};
  if (!(param->flags & (TENON_PARAM_ONE_ELEMENT | TENON_PARAM_OR_NUMBER)) || exists(path) ||
      tenon_value_parse(TENON_KIND_SCALAR, path, &number) != TENON_OK) {
    return read_tensor(runtime, path, param->flags & TENON_PARAM_SHAPE_ONLY, &value->as.tensor,
                       why);
  }
  if (param->flags & TENON_PARAM_OR_NUMBER) {
    *value = number;
    return true;
  }
  const tenon_scalar *scalar = &number.as.scalar;
  return core_ok(
      tenon_tensor_from_host(runtime, scalar->dtype, 0, NULL, scalar->as.bytes, &value->as.tensor),
      why);
}

/* ---- Lists ---- */

bool is_list_entry(const char *name) {
  size_t digits = strspn(name, "0123456789");
  return digits > 0 && (digits == 1 || *name != '0') && strcmp(name + digits, ".npy") == 0;
}

void input_list_release(tenon_list *list) {
  for (int64_t i = 0; i < list->count; i++) {
    tenon_tensor_release(list->items[i]);
  }
  free(list->items);
  *list = (tenon_list){0};
}

static bool append_file(tenon_runtime *runtime, const char *path, tenon_list *list, problem *why) {
  if (list->count == TENON_MAX_LIST) {
    return PROBLEM(why, "a list is limited to %d tensors", TENON_MAX_LIST);
  }
  /* The capacity is the next power of two. */
  if ((list->count & (list->count - 1)) == 0) {
    size_t capacity = list->count ? 2 * (size_t)list->count : 1;
    tenon_tensor **grown = realloc(list->items, capacity * sizeof *grown);
    if (!grown) {
      return PROBLEM(why, "out of memory");
    }
    list->items = grown;
  }
  if (!read_tensor(runtime, path, false, &list->items[list->count], why)) {
    return false;
  }
  list->count++;
  return true;
}

/* Counting first makes a gap in the numbers an error, and not the quiet end of the list. */
static bool append_folder(tenon_runtime *runtime, const char *folder, tenon_list *list,
                          problem *why) {
  size_t count = 0;
  DIR *entries = opendir(folder);
  if (!entries) {
    return PROBLEM(why, "%.4096s: %s", folder, strerror(errno));
  }
  for (const struct dirent *entry; (entry = readdir(entries));) {
    count += is_list_entry(entry->d_name);
  }
  closedir(entries);
  if (count == 0) {
    return PROBLEM(why, "%.4096s: it is a folder, but holds no list 0.npy, 1.npy, ...", folder);
  }
  for (size_t i = 0; i < count; i++) {
    char path[PATH_MAX];
    if (!make_path(path, why, "%s/%zu.npy", folder, i) || !append_file(runtime, path, list, why)) {
      return false;
    }
  }
  return true;
}

/* Text that names a file as it stands is that file, whatever commas or brackets it has. */
static bool read_list(tenon_runtime *runtime, const char *text, tenon_list *list, problem *why) {
  const char *end = text + strlen(text);
  bool is_one = exists(text);
  if (!is_one && *text == '[' && end[-1] == ']') {
    text++, end--;
  }
  for (const char *stop; text <= end; text = stop + 1) {
    char path[PATH_MAX];
    stop = is_one ? NULL : memchr(text, ',', (size_t)(end - text));
    stop = stop ? stop : end;
    if (!resolve(text, (size_t)(stop - text), path, why) ||
        !(is_folder(path) ? append_folder : append_file)(runtime, path, list, why)) {
      return false;
    }
  }
  return true;
}

/* ---- SelectedRows ---- */

/* Gives int64 values for free(). An empty array may have any dtype, as np.array([]) is float64. */
static bool read_integers(const char *folder, const char *name, bool just_one, int64_t **out_values,
                          size_t *out_count, problem *why) {
  char path[PATH_MAX];
  npy_array array;
  if (!make_path(path, why, "%s/%s", folder, name) || !read_array(path, false, &array, why)) {
    return false;
  }
  size_t size = tenon_dtype_size(array.dtype), count = array.bytes / size;
  uint32_t code = tenon_dtype_code(array.dtype);
  bool ok = true;
  if (count > 0 && code != tenon_dtype_code(TENON_INT8) && code != tenon_dtype_code(TENON_UINT8)) {
    ok = PROBLEM(why, "%s: it holds %s, but must hold integers", path,
                 tenon_dtype_name(array.dtype));
  } else if (just_one && count != 1) {
    ok = PROBLEM(why, "%s: it holds %zu numbers, but must hold one", path, count);
  } else if (!just_one && array.rank != 1) {
    ok = PROBLEM(why, "%s: it has rank %d, but must have rank 1", path, array.rank);
  } else if (!(*out_values = calloc(count + 1, sizeof(int64_t)))) {
    ok = PROBLEM(why, "out of memory");
  }
  for (size_t i = 0; ok && i < count; i++) {
    tenon_scalar stored = {.dtype = array.dtype}, wide = {0};
    memcpy(stored.as.bytes, (const char *)array.data + i * size, size);
    ok = tenon_scalar_cast(stored, TENON_INT64, &wide) == TENON_OK ||
         PROBLEM(why, "%s: entry %zu: %s", path, i, tenon_last_error());
    (*out_values)[i] = wide.as.int64;
  }
  *out_count = count;
  free(array.data);
  return ok;
}

static bool read_selected_rows(tenon_runtime *runtime, const char *folder,
                               tenon_selected_rows **out_selected, problem *why) {
  if (!is_folder(folder)) {
    return PROBLEM(why,
                   "%.4096s is not a folder, but a SelectedRows is one, with rows.npy, value.npy "
                   "and height.npy",
                   folder);
  }
  char path[PATH_MAX];
  int64_t *rows = NULL, *height = NULL;
  size_t row_count = 0, one = 0;
  tenon_tensor *value = NULL;
  bool ok = read_integers(folder, "rows.npy", false, &rows, &row_count, why) &&
            read_integers(folder, "height.npy", true, &height, &one, why) &&
            make_path(path, why, "%s/value.npy", folder) &&
            read_tensor(runtime, path, false, &value, why) &&
            core_ok(tenon_selected_rows_create((tenon_ints){rows, (int64_t)row_count}, *height,
                                               value, out_selected),
                    why);
  tenon_tensor_release(value);
  free(height);
  free(rows);
  return ok;
}

bool input_read(tenon_runtime *runtime, const tenon_param *param, const char *text,
                tenon_value *value, problem *why) {
  if (param->kind == TENON_KIND_TENSOR_LIST) {
    value->kind = param->kind;
    return read_list(runtime, text, &value->as.list, why);
  }
  char path[PATH_MAX];
  value->kind = param->kind;
  bool ok =
      resolve(text, strlen(text), path, why) &&
      (param->kind == TENON_KIND_TENSOR ? read_single(runtime, param, path, value, why)
                                        : read_selected_rows(runtime, path, &value->as.rows, why));
  value->kind = ok ? value->kind : TENON_KIND_NONE;
  return ok;
}
