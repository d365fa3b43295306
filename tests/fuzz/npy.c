/* .npy files. A file and a pipe must give the same answer, and what is read must survive writing.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "support/npy.h"

static bool are_equal(const npy_array *a, const npy_array *b) {
  return a->dtype == b->dtype && a->rank == b->rank && a->bytes == b->bytes &&
         memcmp(a->shape, b->shape, sizeof a->shape) == 0 &&
         memcmp(a->data, b->data, a->bytes) == 0;
}

static bool read_as_file(const void *data, size_t size, npy_array *array, problem *why) {
  int file = memfd_create("npy", 0);
  REQUIRE(pwrite(file, data, size, 0) == (ssize_t)size);
  bool ok = npy_read_descriptor(file, "input", array, why);
  close(file);
  return ok;
}

static bool read_as_pipe(const void *data, size_t size, npy_array *array, problem *why) {
  int ends[2];
  REQUIRE(pipe(ends) == 0 && write(ends[1], data, size) == (ssize_t)size);
  close(ends[1]);
  bool ok = npy_read_descriptor(ends[0], "input", array, why);
  close(ends[0]);
  return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  enum { LEAST_PIPE_CAPACITY = 4096 };
  npy_array array = {0}, piped = {0}, again = {0};
  problem why, pipe_why;
  bool ok = read_as_file(data, size, &array, &why);
  if (size <= LEAST_PIPE_CAPACITY) {
    REQUIRE(read_as_pipe(data, size, &piped, &pipe_why) == ok);
    REQUIRE(ok ? are_equal(&array, &piped) : strcmp(why.text, pipe_why.text) == 0);
  }
  if (ok) {
    char *written = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&written, &length);
    REQUIRE(npy_write(stream, array.dtype, array.rank, array.shape, array.data, &why));
    fclose(stream);
    REQUIRE(read_as_file(written, length, &again, &why) && are_equal(&array, &again));
    free(written);
  }
  free(array.data);
  free(piped.data);
  free(again.data);
  return 0;
}
