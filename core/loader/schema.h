/* Checks an op's definition, built in or a plugin's, and prepares it for dispatch. A definition
 * that only a later core could serve is TENON_UNSUPPORTED; one that no core could is invalid. */
#ifndef TENON_CORE_LOADER_SCHEMA_H
#define TENON_CORE_LOADER_SCHEMA_H

#include "base/dtype.h"
#include "loader/runtime.h"

/* A schema's parameter, ready for dispatch. */
typedef struct tn_param {
  tenon_param spec;
  tenon_value preset; /* the default, or TENON_KIND_NONE; a choice is held as its position */
  const char **choices;
  int32_t choice_count;
  int32_t in_place; /* for an output, the argument that it may be; else -1 */
} tn_param;

/* Of a built-in op's argument that holds indices: each must lie in [0, limit(in)). */
typedef struct tn_index_rule {
  int32_t argument;
  int64_t (*limit)(const tenon_arg *in);
} tn_index_rule;

/* The twelve primitives, as bits of a set. */
enum {
  TN_COPY = 1 << 0,
  TN_FILL = 1 << 1,
  TN_UNARY = 1 << 2,
  TN_BINARY = 1 << 3,
  TN_WHERE = 1 << 4,
  TN_REDUCE = 1 << 5,
  TN_MATMUL = 1 << 6,
  TN_GATHER = 1 << 7,
  TN_SCATTER = 1 << 8,
  TN_SCAN = 1 << 9,
  TN_SORT = 1 << 10,
  TN_RANDOM = 1 << 11
};

struct tn_derivation;

/* An op that a derivation calls, and with which key dtype; see tn_builtin. */
typedef struct tn_need {
  const tenon_op *op;
  char dtype;
} tn_need;

struct tenon_op {
  tenon_op *next; /* among those that its plugin defined */
  tenon_runtime *runtime;
  tn_plugin *plugin; /* NULL for a built-in op */
  size_t index;
  const char *bare_name; /* the schema's name gains "tenon." if a plugin's op keeps this one */
  const struct tn_builtin *builtin; /* NULL for a plugin's op */
  tn_need *needs;
  size_t need_count;
  bool is_elementwise; /* it has TENON_PARAM_BROADCAST arguments */
  tenon_schema schema;
  tn_param *arguments;
  tn_param *outputs;
  int32_t key_argument;
  int32_t first_release_arguments;
  uint32_t dtypes; /* mask of the key dtypes that have a meaning */
  tenon_status (*infer)(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out);
  void *user_data;
  tn_index_rule indices;
  atomic_bool denied;
  atomic_uint warned; /* mask of the dtypes whose fallback has been announced */
};

/* A row of the tables in core/ops, which `make generate` reads too. */
typedef struct tn_builtin {
  const char *name;
  tenon_status (*infer)(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out);
  const char *doc;
  const char *dtypes;
  const tenon_param *arguments[TENON_MAX_ARGUMENTS + 1];
  const tenon_param *outputs[TENON_MAX_OUTPUTS + 1];
  tn_index_rule indices;
  int32_t since; /* the minor version of the ABI that added the op */
  /* An op is a member of a primitive, or is derived. `needs` lists the ops that `derive` calls,
   * each for the key dtype unless it ends in :b, :w or :l for bool, int32 or int64, or in :c for
   * the dtype that the key computes in. */
  uint32_t primitive;
  void (*derive)(struct tn_derivation *d, const tenon_arg *in, const tenon_arg *out);
  const char *needs;
  bool writes_views; /* `derive` can write a strided output, as any elementwise one can */
  /* Without this, the op can be derived for a 16-bit float by running it in float32, and `derive`
   * never sees one. */
  bool keeps_dtype;
  /* For tenon/ops.h: the FAMILY of TENON_FAMILY_ARGUMENT if that is not the op's name, and what
   * the author of a kernel must know. */
  const char *family;
  const char *for_kernels;
} tn_builtin;

static inline int32_t tn_op_since(const tenon_op *op) {
  return op->builtin ? op->builtin->since : 0;
}

/* Checks a definition and copies it into the runtime. */
tenon_status tn_op_create(tenon_runtime *runtime, const tenon_op_definition *definition,
                          tenon_op **out_op);
/* The position of `text` among the parameter's choices. */
tenon_status tn_param_choose(const tn_param *param, const char *text, int64_t *out_choice);

#endif
