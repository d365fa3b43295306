#include "sources.h"

/* The #line makes a compiler's log name the real file. */
#define EMBED_FILE(name, file)                                                                     \
  extern const char name##_text[] __attribute__((visibility("hidden")));                           \
  __asm__(".pushsection .rodata\n"                                                                 \
          ".globl " #name "_text\n"                                                                \
          ".hidden " #name "_text\n" #name "_text:\n"                                              \
          ".ascii \"#line 1 \\\"" file "\\\"\\n\"\n"                                               \
          ".incbin \"plugins/opencl/kernels/" file "\"\n"                                          \
          ".byte 0\n"                                                                              \
          ".popsection")
#define EMBED(name) EMBED_FILE(name, #name ".cl")

EMBED_FILE(params, "params.h");
EMBED_FILE(formulas, "formulas.h");
EMBED(adamw);
EMBED(apply);
EMBED(bits);
EMBED(cast);
EMBED(common);
EMBED(complex);
EMBED(cumsum);
EMBED(fill);
EMBED(gather);
EMBED(lines);
EMBED(map);
EMBED(maths);
EMBED(pad);
EMBED(pad_edges);
EMBED(pad_grad);
EMBED(product);
EMBED(product_group);
EMBED(put);
EMBED(random);
EMBED(reduce);
EMBED(relay);
EMBED(rows);
EMBED(scan);
EMBED(scan_grad);
EMBED(scan_grad_group);
EMBED(scan_group);
EMBED(scan_order);
EMBED(scan_runs);
EMBED(scan_task);
EMBED(sort);
EMBED(sparse);
EMBED(stack);
EMBED(strided);
EMBED(sums);
EMBED(take);
EMBED(transpose);
EMBED(values);
EMBED(walk);
EMBED(window);

#define COMMON params_text, common_text
#define SCANS COMMON, scan_task_text, scan_order_text
#define SCAN_GRADS COMMON, sums_text, scan_task_text, scan_runs_text
#define DEFINE(name) ("#define " #name "\n")
#define BITS COMMON, walk_text, bits_text
#define VALUES BITS, values_text
#define FORMULAS formulas_text, apply_text, map_text

const opencl_source opencl_sources[PROGRAM_COUNT] = {
    [PROGRAM_FILL] = {"fill", {COMMON, fill_text}},
    [PROGRAM_STRIDED] = {"copy_strided", {COMMON, strided_text}},
    [PROGRAM_TRANSPOSE] = {"transpose", {COMMON, walk_text, transpose_text}},
    [PROGRAM_STACK] = {"stack", {COMMON, stack_text}},
    [PROGRAM_GATHER] = {"gather", {COMMON, gather_text}},
    [PROGRAM_PAD] = {"pad", {COMMON, relay_text, pad_edges_text, pad_text}},
    [PROGRAM_PAD_GRAD] = {"pad_grad",
                          {COMMON, sums_text, relay_text, pad_edges_text, pad_grad_text}},
    [PROGRAM_SCAN] = {"scan", {SCANS, scan_text}},
    [PROGRAM_SCAN_GROUP] = {"scan_group", {SCANS, scan_group_text}},
    [PROGRAM_SCAN_GRAD] = {"scan_grad", {SCAN_GRADS, scan_grad_text}},
    [PROGRAM_SCAN_GRAD_GROUP] = {"scan_grad_group", {SCAN_GRADS, scan_grad_group_text}},
    [PROGRAM_SPARSE] = {"sparse", {COMMON, sums_text, sparse_text}},
    [PROGRAM_ARITHMETIC] = {"map", {VALUES, maths_text, FORMULAS}},
    [PROGRAM_FUNCTIONS] = {"map", {DEFINE(FUNCTIONS), VALUES, maths_text, FORMULAS}},
    [PROGRAM_COMPLEX] = {"map", {DEFINE(ONE_LANE), BITS, complex_text, FORMULAS}},
    [PROGRAM_CAST] = {"map", {BITS, cast_text, map_text}},
    [PROGRAM_ADAMW] = {"adamw", {VALUES, adamw_text}},
    [PROGRAM_REDUCE_ACROSS] = {"reduce", {DEFINE(ALONG 0), VALUES, lines_text, reduce_text}},
    [PROGRAM_REDUCE_ALONG] = {"reduce", {DEFINE(ALONG 1), VALUES, lines_text, reduce_text}},
    [PROGRAM_CUMSUM_ACROSS] = {"cumsum", {DEFINE(ALONG 0), VALUES, lines_text, cumsum_text}},
    [PROGRAM_CUMSUM_ALONG] = {"cumsum", {DEFINE(ALONG 1), VALUES, lines_text, cumsum_text}},
    [PROGRAM_ROWS_ACROSS] = {"rows", {DEFINE(ALONG 0), VALUES, lines_text, rows_text}},
    [PROGRAM_ROWS_ALONG] = {"rows", {DEFINE(ALONG 1), VALUES, lines_text, rows_text}},
    [PROGRAM_PRODUCT] = {"product", {VALUES, window_text, product_text}},
    [PROGRAM_PRODUCT_GROUP] = {"product_group", {VALUES, window_text, product_group_text}},
    [PROGRAM_TAKE] = {"take", {COMMON, walk_text, take_text}},
    [PROGRAM_PUT] = {"put", {DEFINE(ONE_LANE), VALUES, put_text}},
    [PROGRAM_SORT] = {"sort", {DEFINE(ONE_LANE), BITS, sort_text}},
    [PROGRAM_RANDOM] = {"random_bits", {COMMON, random_text}},
};

const opencl_unit_traits opencl_units[UNIT_COUNT] = {
    [UNIT_8] = {1, "INTEGER"},     [UNIT_16] = {2, "INTEGER"},    [UNIT_32] = {4, "INTEGER"},
    [UNIT_64] = {8, "INTEGER"},    [UNIT_FLOAT16] = {2, "HALF"},  [UNIT_BFLOAT16] = {2, "BRAIN"},
    [UNIT_FLOAT32] = {4, "FLOAT"}, [UNIT_FLOAT64] = {8, "FLOAT"},
};
