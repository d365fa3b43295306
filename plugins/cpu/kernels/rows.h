/* Runs a function over the lines of a few views, each line dense and in one float type. */
#ifndef TENON_CPU_ROWS_H
#define TENON_CPU_ROWS_H

#include "lines.h"
#include "scratch.h"

#define rows_add PER_PATH(rows_add)
#define rows_run PER_PATH(rows_run)

enum { MOST_ROWS = 8 };

/* `rows` has the operands in the order in which they were added. An absent one is NULL. */
typedef void row_loop(void *const *rows, int64_t count, double setting);

typedef enum {
  ROW_IN,
  ROW_OUT,
  ROW_SHARED, /* an input of one line, which all meet */
  ROW_TOTAL   /* an output of one line, to which the loop adds; these come last */
} row_role;

/* Start with all zeros but the first two fields. */
typedef struct {
  row_loop *const *loops; /* for float32, and for float64 */
  double setting;
  int count;
  struct {
    lines view;
    row_role role;
    bool streams;   /* its lines are made in scratch, and then written past the cache */
    int64_t room;   /* where its buffer is in a task's scratch */
    char *partials; /* of a total: a line for each chunk */
  } operands[MOST_ROWS];
  tenon_dtype as;
  int64_t line_count, chunk; /* an item is `chunk` lines */
  bool is_large;             /* it outgrows the cache, though a few of its lines do not */
} rows_job;

/* The lines run along `axes`. `view` may be NULL, but for the first, which sets the length. */
void rows_add(rows_job *job, const tenon_view *view, uint32_t axes, row_role role);
/* `work` is that of an element of the first operand, as in map_run. */
tenon_status rows_run(tenon_context *ctx, rows_job *job, int64_t line_count, int64_t work);

#endif
