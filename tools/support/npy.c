#include "npy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "npy_header.h"
#include "output.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, HUGE_PAGE = 2 << 20, FIRST_PIPE_BYTES = 1 << 16, TILE = 32 };

/* ---- Reading ---- */

/* Stops short only at the end of the file. */
static bool read_up_to(int descriptor, void *to, size_t wanted, size_t *out_got, problem *why) {
  size_t got = 0;
  while (got < wanted) {
    ssize_t step = read(descriptor, (char *)to + got, wanted - got);
    if (step == 0) {
      break;
    }
    if (step < 0 && errno != EINTR) {
      return PROBLEM(why, "%s",
                     errno == EISDIR ? "it is a folder, not a .npy file" : strerror(errno));
    }
    got += step < 0 ? 0 : (size_t)step;
  }
  *out_got = got;
  return true;
}

static bool refuse_foreign(const unsigned char *start, size_t length, problem *why) {
  static const char save[] = "load it in Python and write the array with np.save";
  static const struct {
    const char *magic, *what, *remedy;
  } known[] = {
      {"PK", "a zip archive, as .npz and PyTorch files are",
       "take the .npy files out of an .npz with unzip, or write the array with np.save"},
      {"\x80", "a Python pickle", save},
      {"cnumpy", "a Python pickle", save},
      {"\x1f\x8b", "compressed with gzip", "unpack it with gunzip"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it with unzstd"},
      {"\xfd\x37zXZ", "compressed with xz", "unpack it with unxz"},
      {"\x89HDF", "an HDF5 file", save},
      {"MATLAB", "a MATLAB file", save},
      {"version ", "text that starts as a Git LFS pointer does", "fetch it with git lfs pull"},
      {"\xc2\x93NUMPY", "a .npy file that was re-encoded as text", "copy it again, as binary"},
      {"\xef\xbf\xbdNUMPY", "a .npy file that was re-encoded as text", "copy it again, as binary"},
  };
  if (length == 0) {
    return PROBLEM(why, "it is empty, not a .npy file");
  }
  for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
    size_t size = strlen(known[i].magic);
    if (length >= size && memcmp(start, known[i].magic, size) == 0) {
      return PROBLEM(why, "it is %s, not a plain .npy file; %s", known[i].what, known[i].remedy);
    }
  }
  return PROBLEM(why, "it is not a .npy file, which starts with \\x93NUMPY; %s", save);
}

static bool read_header_part(int descriptor, void *to, size_t wanted, problem *why) {
  size_t got = 0;
  return read_up_to(descriptor, to, wanted, &got, why) &&
         (got == wanted || PROBLEM(why, "it is truncated: it ends inside its header"));
}

static bool read_header(int descriptor, npy_header *out_header, problem *why) {
  unsigned char start[MAGIC_BYTES + 2] = {0};
  size_t got = 0;
  if (!read_up_to(descriptor, start, sizeof start, &got, why)) {
    return false;
  }
  if (got == 0 || memcmp(start, MAGIC, got < MAGIC_BYTES ? got : MAGIC_BYTES) != 0) {
    return refuse_foreign(start, got, why);
  }
  if (got < sizeof start) {
    return PROBLEM(why, "it is truncated: it ends inside its header");
  }
  unsigned major = start[MAGIC_BYTES], minor = start[MAGIC_BYTES + 1];
  if (major < 1 || major > 3 || minor != 0) {
    return PROBLEM(why, "it has .npy format version %u.%u, but Tenon reads 1.0, 2.0 and 3.0", major,
                   minor);
  }
  unsigned char size[4] = {0};
  if (!read_header_part(descriptor, size, major == 1 ? 2 : 4, why)) {
    return false;
  }
  size_t length = size[0] | (size_t)size[1] << 8 | (size_t)size[2] << 16 | (size_t)size[3] << 24;
  if (length > NPY_MAX_HEADER) {
    return PROBLEM(why, "it claims a header of %zu bytes, but the limit is %d", length,
                   NPY_MAX_HEADER);
  }
  char *text = calloc(length + 1, 1);
  if (!text) {
    return PROBLEM(why, "out of memory");
  }
  /* A header ends in \n. Whatever made that \r or \r\n has shifted or changed the data too. */
  bool ok =
      read_header_part(descriptor, text, length, why) &&
      (!length || text[length - 1] != '\r' ||
       PROBLEM(why,
               "its line ends were converted, as if it were text; copy it again, as binary")) &&
      npy_header_parse(text, length, out_header, why);
  free(text);
  return ok;
}

/* Huge pages spare a large read most of its page faults. */
static void *allocate_data(size_t bytes) {
  void *data = NULL;
  bool large = bytes >= 2 * (size_t)HUGE_PAGE;
  if (posix_memalign(&data, large ? HUGE_PAGE : 64, bytes ? bytes : 1) != 0) {
    return NULL;
  }
  if (large) {
    madvise(data, bytes, MADV_HUGEPAGE);
  }
  return data;
}

static bool truncated(const npy_array *array, uint64_t present, problem *why) {
  return PROBLEM(why,
                 "it is truncated: its header claims %zu bytes of data, but %" PRIu64 " follow",
                 array->bytes, present);
}

static bool no_memory(const npy_array *array, problem *why) {
  return PROBLEM(why, "out of memory for its %zu bytes of data", array->bytes);
}

/* A regular file's size is checked first. A pipe has none, so its buffer doubles as data arrives.
 * After a failure the caller frees array->data. */
static bool read_data(int descriptor, bool wanted, npy_array *array, problem *why) {
  size_t capacity = array->bytes < FIRST_PIPE_BYTES ? array->bytes : FIRST_PIPE_BYTES;
  struct stat status;
  off_t position = lseek(descriptor, 0, SEEK_CUR);
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && position >= 0 &&
      status.st_size >= position) {
    uint64_t present = (uint64_t)(status.st_size - position);
    if (present < array->bytes) {
      return truncated(array, present, why);
    }
    array->unread_bytes = present - array->bytes;
    capacity = array->bytes;
    if (!wanted) {
      return true;
    }
  }
  array->data = allocate_data(capacity);
  if (!array->data) {
    return no_memory(array, why);
  }
  for (size_t filled = 0, got = 0;;) {
    if (!read_up_to(descriptor, (char *)array->data + filled, capacity - filled, &got, why)) {
      return false;
    }
    filled += got;
    if (array->bytes == 0 || filled == array->bytes) {
      return true;
    }
    if (filled < capacity) {
      return truncated(array, filled, why);
    }
    capacity = filled < array->bytes / 2 ? 2 * filled + 1 : array->bytes;
    void *grown = realloc(array->data, capacity);
    if (!grown) {
      return no_memory(array, why);
    }
    array->data = grown;
  }
}

static void swap_bytes(const npy_array *array) {
  bool is_complex = array->dtype == TENON_COMPLEX64 || array->dtype == TENON_COMPLEX128;
  size_t width = tenon_dtype_size(array->dtype) / (is_complex ? 2 : 1);
  uint16_t *halves = array->data;
  uint32_t *words = array->data;
  uint64_t *longs = array->data;
  for (size_t i = 0, count = width > 1 ? array->bytes / width : 0; i < count; i++) {
    switch (width) {
    case 2: halves[i] = __builtin_bswap16(halves[i]); break;
    case 4: words[i] = __builtin_bswap32(words[i]); break;
    default: longs[i] = __builtin_bswap64(longs[i]);
    }
  }
}

/* Copies element [r, c] from column-major to row-major, in tiles that keep both sides in cache. */
static void transpose(char *to, size_t row_step, const char *from, size_t column_step, size_t rows,
                      size_t columns, size_t width) {
  for (size_t top = 0; top < rows; top += TILE) {
    for (size_t left = 0; left < columns; left += TILE) {
      for (size_t r = top; r < rows && r < top + TILE; r++) {
        for (size_t c = left; c < columns && c < left + TILE; c++) {
          memcpy(to + r * row_step + c * width, from + c * column_step + r * width, width);
        }
      }
    }
  }
}

/* Each index of the middle axes selects one matrix of the first axis by the last. */
static bool make_row_major(npy_array *array, problem *why) {
  if (array->rank < 2 || array->bytes == 0) {
    return true;
  }
  char *to = allocate_data(array->bytes);
  if (!to) {
    return no_memory(array, why);
  }
  size_t width = tenon_dtype_size(array->dtype);
  size_t rows = (size_t)array->shape[0], columns = (size_t)array->shape[array->rank - 1];
  size_t middle = array->bytes / width / rows / columns;
  for (size_t m = 0; m < middle; m++) {
    size_t reversed = 0, rest = m;
    for (int32_t axis = array->rank - 2; axis > 0; axis--) {
      size_t extent = (size_t)array->shape[axis];
      reversed = reversed * extent + rest % extent;
      rest /= extent;
    }
    transpose(to + m * columns * width, array->bytes / rows,
              (char *)array->data + reversed * rows * width, array->bytes / columns, rows, columns,
              width);
  }
  free(array->data);
  array->data = to;
  return true;
}

static bool read_array(int descriptor, const char *name, bool with_data, npy_array *out_array,
                       problem *why) {
  npy_header header = {0};
  problem cause;
  if (!read_header(descriptor, &header, &cause) ||
      !read_data(descriptor, with_data, &header.array, &cause) ||
      (with_data && header.fortran_order && !make_row_major(&header.array, &cause))) {
    free(header.array.data);
    return PROBLEM(why, "%.4096s: %.1024s", name, cause.text);
  }
  if (!with_data) {
    free(header.array.data);
    header.array.data = NULL;
  } else if (header.swapped) {
    swap_bytes(&header.array);
  }
  *out_array = header.array;
  return true;
}

static bool read_path(const char *path, bool with_data, npy_array *out_array, problem *why) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0) {
    return PROBLEM(why, "%.4096s: %s", path, strerror(errno));
  }
  bool ok = read_array(descriptor, path, with_data, out_array, why);
  close(descriptor);
  return ok;
}

bool npy_read(const char *path, npy_array *out_array, problem *why) {
  return read_path(path, true, out_array, why);
}

bool npy_read_shape(const char *path, npy_array *out_array, problem *why) {
  return read_path(path, false, out_array, why);
}

bool npy_read_descriptor(int descriptor, const char *name, npy_array *out_array, problem *why) {
  return read_array(descriptor, name, true, out_array, why);
}

/* ---- Writing ---- */

bool npy_write(FILE *out, tenon_dtype dtype, int32_t rank, const int64_t *shape, const void *data,
               problem *why) {
  const char *code = npy_type_code(dtype);
  if (!code || rank < 0 || rank > TENON_MAX_RANK) {
    return PROBLEM(why, "a .npy file cannot hold dtype 0x%x with rank %d", dtype, rank);
  }
  size_t bytes = tenon_dtype_size(dtype);
  bool has_no_order = dtype == TENON_BOOL || dtype == TENON_UINT8 || dtype == TENON_INT8;
  char text[384];
  int length = snprintf(text, sizeof text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                        has_no_order ? '|' : NPY_NATIVE_ORDER, code);
  for (int32_t axis = 0; axis < rank; axis++) {
    length += snprintf(text + length, sizeof text - (size_t)length, "%s%" PRId64, axis ? ", " : "",
                       shape[axis]);
    bytes *= (size_t)shape[axis];
  }
  length += snprintf(text + length, sizeof text - (size_t)length, "%s), }", rank == 1 ? "," : "");

  /* Spaces and a line break pad the header so that the data starts at a multiple of 64. */
  enum { PREFIX = MAGIC_BYTES + 4 };
  int padded = (PREFIX + length + 1 + 63) / 64 * 64 - PREFIX;
  fprintf(out, "%s%c%c%c%c%-*s\n", MAGIC, 1, 0, padded & 0xff, padded >> 8, padded - 1, text);
  if (bytes) {
    fwrite(data, 1, bytes, out);
  }
  return true;
}

bool npy_save(const char *path, tenon_dtype dtype, int32_t rank, const int64_t *shape,
              const void *data, problem *why) {
  output_file file;
  if (!output_file_open(&file, path, why)) {
    return false;
  }
  if (!npy_write(file.stream, dtype, rank, shape, data, why)) {
    output_file_discard(&file);
    return false;
  }
  return output_file_commit(&file, why);
}
