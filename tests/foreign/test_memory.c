#include <criterion/criterion.h>
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

#include "plugins/foreign/manifest.h"

static long allocations_left;

static bool must_fail(void) {
  if (allocations_left-- != 0) {
    return false;
  }
  errno = ENOMEM;
  return true;
}

/* The linker sends the parser's calloc here. */
void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size) {
  return must_fail() ? NULL : __real_calloc(count, size);
}

static void *failing_malloc(size_t size) { return must_fail() ? NULL : malloc(size); }

Test(manifest, a_failed_allocation_is_out_of_memory_and_never_a_misreading) {
  static char text[1 << 14];
  char message[512];
  FILE *file = fopen("tests/foreign/library.json", "rb");
  cr_assert(file);
  const size_t size = fread(text, 1, sizeof text, file);
  fclose(file);
  json_set_alloc_funcs(failing_malloc, free);
  manifest *whole = NULL;
  allocations_left = -1;
  cr_assert_eq(manifest_parse(text, size, &whole, message, sizeof message), TENON_OK);
  const long allocations = -1 - allocations_left;
  cr_assert_gt(allocations, 100);

  for (long failing = 0; failing < allocations; failing++) {
    manifest *read = NULL;
    allocations_left = failing;
    const tenon_status status = manifest_parse(text, size, &read, message, sizeof message);
    if (status == TENON_OK) {
      cr_assert(json_equal(read->json, whole->json), "allocation %ld", failing);
    } else {
      cr_assert_eq(status, TENON_OUT_OF_MEMORY, "allocation %ld: %s", failing, message);
    }
    manifest_destroy(read);
  }
  manifest_destroy(whole);
}
