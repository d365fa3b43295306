/* The last argument of each kernel. The host and the device both compile this file, and every
 * field has 64 bits so that they agree on the layout. Sizes count units unless they say otherwise:
 * a unit is the scalar type that the program was built for. `streaming` says that the output is
 * too large for the cache. */
#ifndef OPENCL_PARAMS_H
#define OPENCL_PARAMS_H

#ifdef __OPENCL_C_VERSION__
typedef long int64_t;
#else
#include <stdint.h>
#endif

enum {
  STRIDED_RANK = 10, /* a tensor's axes, and one for the units of an element */
  STACK_SLOTS = 16   /* tensors in one launch: a device may allow only 1,024 bytes of arguments */
};

/* The most columns that one wide work-item carries down an axis. Longer pieces of a row are read
 * faster, and a gradient can afford them, since cutting its lines into chunks costs it little. */
enum { COLUMN_TILE = 1024, GRAD_COLUMN_TILE = 2048 };

/* A bad index, and the ticket of the last launch that met one. Atomics need an int, which both
 * sides hold in 32 bits. */
typedef struct {
  int ticket, unused;
  int64_t value, limit;
} fault_record;

/* Sixteen bytes that repeat. */
typedef struct {
  int64_t low, high;
} fill_pattern;

/* Bytes `begin` to `end` of a buffer; the pattern starts at each multiple of 16. */
typedef struct {
  int64_t begin, end, span, streaming;
  fill_pattern pattern;
} fill_params;

/* Axis 0 is the innermost, and a task copies `span` units along it. */
typedef struct {
  int64_t rank, rows, span, streaming;
  int64_t shape[STRIDED_RANK], to_strides[STRIDED_RANK], from_strides[STRIDED_RANK];
} strided_params;

/* The stacked tensor is [rows, slices, run], and slot k holds slice places[k]. */
typedef struct {
  int64_t rows, slices, run, span, used, unstack, streaming;
  int64_t places[STACK_SLOTS];
} stack_params;

/* Where the units of a table lie. Rows are `pitch` apart. A row's axes come innermost first, and a
 * row whose units are adjacent has none. */
typedef struct {
  int64_t pitch, rank;
  int64_t shape[STRIDED_RANK], strides[STRIDED_RANK];
} table_layout;

/* Row k of the output is row ids[k] of the table, or row k if `same_row` is set. */
typedef struct {
  int64_t count, width, height, padding, span, long_ids, same_row;
  table_layout table;
} gather_params;

enum { PAD_CONSTANT, PAD_REFLECT, PAD_REPLICATE, PAD_CIRCULAR };

/* Positions `plain_begin` to `plain_end` of the input are each read once, from `lead` further on.
 */
typedef struct {
  int64_t extent, padded, lead, plain_begin, plain_end;
} pad_axis;

/* A task comes back to what it wrote, so that should stay in the first-level cache. */
enum { PAD_TASK_BYTES = 8 << 10 };

/* The input is [outer, d, h, w, cell]. */
typedef struct {
  int64_t outer, cell, mode, span, streaming;
  pad_axis d, h, w;
  fill_pattern pattern;
} pad_params;

/* A tensor as [outer, extent, columns], cut into `chunks` along the axis and `tiles` across it. */
typedef struct {
  int64_t outer, extent, columns, chunk, chunks, tile, tiles, long_indices, phase;
} scan_plan;

enum { SCAN_REDUCE, SCAN_WRITE };

/* The fields from `is_bool` to `infinity` turn an element's bits into its key: see scan_order.cl.
 * Each line has `partials` partial results, and a chunk of SCAN_WRITE spans `joined` of them. */
typedef struct {
  scan_plan plan;
  int64_t is_bool, float_mask, flip, infinity, streaming, partials, joined;
} scan_params;

enum { SCAN_GRAD_ADD, SCAN_GRAD_MERGE, SCAN_GRAD_NARROW };

/* What a chunk of one column adds to positions outside it: see scan_runs.cl. */
enum { SCAN_SPILL_BYTES = 16 };

/* `index_shift` is 1 for a complex dtype, where two columns share an index. With `clears`, the
 * totals are too large for the cache, and each task zeroes its own as it reads. */
typedef struct {
  scan_plan plan;
  int64_t index_shift, clears;
} scan_grad_params;

/* With `update`, group g is scaled and taken from its row; without, it is stored as row g. The rate
 * is an integer, or the bits of a double; with no doubles, those of a float and of what it leaves
 * over. */
typedef struct {
  int64_t groups, width, span, update, is_complex, rate_real, rate_imaginary;
  table_layout table;
} sparse_params;

/* From here on, strides count elements, a `dtype` is a tenon_dtype, and a real number is the bits
 * of the program's unit. Operands are numbered as the kernel's buffers are, outputs first. */

enum { WALK_OPERANDS = 7 };

typedef struct {
  int64_t extent, strides[WALK_OPERANDS];
} walk_axis;

/* A shape, with each operand's strides. Axis 0 is cut into `spans` stretches, one for each task. */
typedef struct {
  int64_t rank, span, spans, tasks;
  walk_axis axes[STRIDED_RANK];
} walk_plan;

enum { TRANSPOSE_SIDE = 32 };

/* The walk is over the other axes. */
typedef struct {
  walk_plan walk;
  walk_axis rows, columns;
} transpose_params;

/* In place of a dtype: an operand whose elements are their own positions. */
enum { POSITIONS = 0 };

typedef struct {
  int64_t dtype, is_number;
  fill_pattern number;
} map_operand;

typedef struct {
  walk_plan walk;
  int64_t formula;
  map_operand operands[4];
} map_params;

typedef struct {
  walk_plan walk;
  int64_t dtype, beta1, rest1, beta2, rest2, root_factor, epsilon, rate, decay;
} adamw_params;

enum { FOLD_SUM, FOLD_PRODUCT, FOLD_MAX, FOLD_MIN, FOLD_MEAN };
enum { ROW_SOFTMAX, ROW_LOG_SOFTMAX, ROW_ATTENTION, ROW_LAYER_NORM, ROW_RMS_NORM };

/* A line along `axis` starts at each position of the walk, and is cut into `chunks`. `op` is a
 * FOLD_* or a ROW_*, and `number` a mean's count, a norm's epsilon or attention's scale. A dtype
 * of 0 stands for an absent operand. */
typedef struct {
  walk_plan walk;
  walk_axis axis;
  int64_t chunk, chunks, op, out_dtype, dtype, scale_dtype, bias_dtype, number;
  int64_t has_places, has_earlier; /* see reduce.cl */
  int64_t mask_dtype, first_query; /* see rows.cl */
} lines_params;

/* An index picks one of `limit` places of the array, which lie `pitch` apart. A scatter goes
 * through `axis` in order; put.cl says what its sums are. */
typedef struct {
  walk_plan walk;
  walk_axis axis;
  int64_t limit, pitch, long_indices, adds, dtype, sum_pitch, sum_dtype;
} index_params;

enum { SORT_RUNS, SORT_MERGE, SORT_WRITE };

/* A task takes `span` elements of a line, whose sorted runs have `run` elements. `infinity` is the
 * bits of that value, or 0 for a dtype with none. */
typedef struct {
  walk_plan walk;
  walk_axis axis;
  int64_t phase, run, span, dtype, infinity, descending;
} sort_params;

typedef struct {
  int64_t row, column, dtype;
} matrix_layout;

typedef struct {
  int64_t extent, windows, taps, stride, dilation, before;
} image_axis;

/* The rows and columns of out that one task of a wide product takes. */
enum { PRODUCT_ROWS = 96, PRODUCT_COLUMNS = 128 };

/* The walk is over the batch. With `has_windows`, y is contiguous images of `image_count` elements
 * in all, and its strides are those between channels and between pixels. */
typedef struct {
  walk_plan walk;
  int64_t m, n, k, has_windows, image_count;
  matrix_layout out, x, y, bias;
  image_axis height, width;
} product_params;

typedef struct {
  int64_t count, span, seed, offset;
} random_params;

#endif
