/* A binding manifest, read and checked. docs/bindings.md describes the format. */
#ifndef TENON_FOREIGN_MANIFEST_H
#define TENON_FOREIGN_MANIFEST_H

#include <ffi.h>
#include <stdbool.h>
#include <tenon/plugin.h>

#include "expression.h"
#include "signature.h"

#define MANIFEST_DTYPES TENON_BASIC_DTYPES "," TENON_WIDE_UNSIGNED

enum {
  MANIFEST_MAX_BYTES = 1 << 20,
  MANIFEST_MAX_DEPTH = 16,
  MANIFEST_MAX_OPS = 1024,
  MANIFEST_MAX_LIBRARIES = 16,
  MANIFEST_MAX_CONSTANTS = 1024,
  MANIFEST_MAX_KERNELS = 15, /* one for each dtype */
  MANIFEST_MAX_NAME = 63
};

/* One entry of a shape: an extent, or a run of any number of axes. */
typedef struct axis_rule {
  const expression *extent; /* NULL for a run */
  int variable;             /* the dimension or run that the entry names, or -1 */
} axis_rule;

enum { INITIAL_ZEROS = -1, INITIAL_UNSET = -2 };

/* An argument or an output. */
typedef struct operand {
  tenon_param param;
  tenon_dtype dtype; /* of a tensor; 0 for the key dtype */
  int variable;      /* of an integer argument */
  int initial;       /* of an output: INITIAL_*, or the argument to copy */
  int axis_count;
  bool has_run;
  axis_rule axes[TENON_MAX_RANK];
  const char *shape_text; /* such as "[m, k]" */
} operand;

typedef enum source {
  FROM_NULL,
  FROM_TEXT,
  FROM_REAL,
  FROM_EXPRESSION,
  FROM_SCALAR,
  FROM_INPUT,
  FROM_OUTPUT
} source;

/* Where the value of one C parameter comes from. */
typedef struct passing {
  source from;
  int index; /* of the scalar, input or output */
  const expression *integer;
  double real;
  const char *text; /* FROM_TEXT's value, or an expression as written */
} passing;

enum { RESULT_IGNORED = -1, RESULT_STATUS = -2 };

/* One C function as the kernel for one dtype. */
typedef struct bound_kernel {
  tenon_dtype dtype;
  signature signature;
  passing *passings;
  int result; /* RESULT_*, or the output that takes the return value */
  /* Set by manifest_load. */
  void (*function)(void);
  ffi_cif cif;
  ffi_type *ffi_types[SIGNATURE_MAX_PARAMETERS];
} bound_kernel;

typedef struct bound_op {
  tenon_schema schema;
  const tenon_param *params[TENON_MAX_ARGUMENTS + TENON_MAX_OUTPUTS];
  operand *arguments;
  operand *outputs;
  int key; /* the argument that gives the key dtype */
  bool call_when_empty;
  scope names;
  bound_kernel *kernels;
  int kernel_count;
} bound_op;

typedef struct manifest {
  struct manifest *next;
  struct block *blocks; /* all the memory that it owns */
  struct json_t *json;  /* owns most of its strings */
  const char *libraries[MANIFEST_MAX_LIBRARIES];
  int library_count;
  bound_op *ops;
  int op_count;
} manifest;

/* Reads `size` bytes, which need no NUL. Opens no file and loads nothing. On failure, `message`
 * names the key and the rule. */
tenon_status manifest_parse(const char *text, size_t size, manifest **out_manifest, char *message,
                            size_t capacity);
/* Reads the file at `path`, opens its library and finds its functions. */
tenon_status manifest_load(const char *path, manifest **out_manifest, char *message,
                           size_t capacity);
void manifest_destroy(manifest *self);

/* The shape function and the kernel of every bound op, which is their user data. */
tenon_status bound_op_infer(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out);
tenon_status bound_op_run(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out);

#endif
