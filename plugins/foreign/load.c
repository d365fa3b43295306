/* From a manifest's path to functions that libffi can call. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "manifest.h"

static tenon_status read_manifest(const char *path, manifest **out_manifest, char *message,
                                  size_t capacity) {
  /* One byte more than the limit shows that the file passes it; a pipe has no size to ask for. */
  char *text = malloc(MANIFEST_MAX_BYTES + 1);
  FILE *file = text ? fopen(path, "rbe") : NULL;
  const size_t size = file ? fread(text, 1, MANIFEST_MAX_BYTES + 1, file) : 0;
  tenon_status status = errno == ENOMEM ? TENON_OUT_OF_MEMORY : TENON_NOT_FOUND;
  if (!file || ferror(file)) {
    snprintf(message, capacity, "cannot read it: %s", strerror(errno));
  } else {
    /* JSON takes a lone CR for a space, and messages would put everything on line 1. */
    for (size_t i = 0; i + 1 < size; i++) {
      if (text[i] == '\r' && text[i + 1] != '\n') {
        text[i] = '\n';
      }
    }
    status = manifest_parse(text, size, out_manifest, message, capacity);
  }
  if (file) {
    fclose(file);
  }
  free(text);
  return status;
}

/* The library is never closed: it may have threads of its own, as OpenBLAS does. */
static void *open_library(const manifest *self, const char *path, char *message, size_t capacity) {
  char real[PATH_MAX];
  const char *manifest_path = realpath(path, real) ? real : path;
  const char *slash = strrchr(manifest_path, '/');
  snprintf(message, capacity, "library: ");
  for (int i = 0; i < self->library_count; i++) {
    const char *name = self->libraries[i];
    const int folder =
        slash && *name != '/' && strchr(name, '/') ? (int)(slash + 1 - manifest_path) : 0;
    char full[PATH_MAX];
    const bool fits =
        snprintf(full, sizeof full, "%.*s%s", folder, manifest_path, name) < (int)sizeof full;
    void *library = fits ? dlopen(full, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (library) {
      return library;
    }
    const size_t used = strlen(message);
    snprintf(message + used, capacity - used, "%s%s", i ? "; " : "",
             fits ? dlerror() : "the path is too long");
  }
  return NULL;
}

static ffi_type *ffi_type_of(const c_type *type) {
  static ffi_type *const INTEGERS[2][4] = {
      {&ffi_type_uint8, &ffi_type_uint16, &ffi_type_uint32, &ffi_type_uint64},
      {&ffi_type_sint8, &ffi_type_sint16, &ffi_type_sint32, &ffi_type_sint64}};
  if (type->is_pointer) {
    return &ffi_type_pointer;
  }
  switch (type->base) {
  case 0: return &ffi_type_void;
  case TENON_FLOAT32: return &ffi_type_float;
  case TENON_FLOAT64: return &ffi_type_double;
#ifdef FFI_TARGET_HAS_COMPLEX_TYPE
  case TENON_COMPLEX64: return &ffi_type_complex_float;
  case TENON_COMPLEX128: return &ffi_type_complex_double;
#else
  case TENON_COMPLEX64:
  case TENON_COMPLEX128: return NULL;
#endif
  default:
    return INTEGERS[tenon_dtype_code(type->base) == CODE_SIGNED]
                   [__builtin_ctzl(tenon_dtype_size(type->base))];
  }
}

/* Gives NULL, or the problem. Only libffi's own types are used, and it never changes those, so
 * runtimes may do this on several threads at once. */
static const char *link_kernel(bound_kernel *kernel, void *library) {
  const signature *shape = &kernel->signature;
  char name[512];
  if (snprintf(name, sizeof name, "%.*s", shape->name.length, shape->name.start) >=
      (int)sizeof name) {
    return "the name is too long";
  }
  dlerror();
  void *address = dlsym(library, name);
  if (!address) {
    const char *problem = dlerror();
    return problem ? problem : "the symbol is NULL";
  }
  memcpy(&kernel->function, &address, sizeof address);
  ffi_type *result = ffi_type_of(&shape->result);
  bool known = result != NULL;
  for (int i = 0; i < shape->count; i++) {
    kernel->ffi_types[i] = ffi_type_of(&shape->parameters[i]);
    known &= kernel->ffi_types[i] != NULL;
  }
  return known && ffi_prep_cif(&kernel->cif, FFI_DEFAULT_ABI, (unsigned)shape->count, result,
                               kernel->ffi_types) == FFI_OK
             ? NULL
             : "libffi cannot pass these types on this machine";
}

static bool link_kernels(manifest *self, void *library, char *message, size_t capacity) {
  for (int op = 0; op < self->op_count; op++) {
    for (int i = 0; i < self->ops[op].kernel_count; i++) {
      const char *problem = link_kernel(&self->ops[op].kernels[i], library);
      if (problem) {
        snprintf(message, capacity, "ops[%d].kernels[%d].function: %s", op, i, problem);
        return false;
      }
    }
  }
  return true;
}

tenon_status manifest_load(const char *path, manifest **out_manifest, char *message,
                           size_t capacity) {
  manifest *self = NULL;
  const tenon_status status = read_manifest(path, &self, message, capacity);
  if (status) {
    return status;
  }
  void *library = open_library(self, path, message, capacity);
  if (!library || !link_kernels(self, library, message, capacity)) {
    manifest_destroy(self);
    return TENON_UNAVAILABLE;
  }
  *out_manifest = self;
  return TENON_OK;
}
