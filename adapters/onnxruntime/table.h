/* The table from ONNX's ops to Tenon's. Each ops_*.c ends with its part of it. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_TABLE_H
#define TENON_ADAPTERS_ONNXRUNTIME_TABLE_H

#include "graph.h"

typedef struct call call;

/* A later version of an op may mean something else. */
enum { NEWEST_OPSET = 28 };

enum {
  /* Where its inputs are shapes and small constants, so are its outputs, and the host runs it. */
  SHAPES = 1 << 0,
  /* It reads only its input's shape. */
  MEASURES = 1 << 1,
  /* It takes several steps or mixes dtypes, so 16-bit floats go through float32. */
  WIDENS = 1 << 2,
  /* It is only for nodes whose first input is of that kind. */
  FLOATS = 1 << 3,
  INTEGERS = 1 << 4
};

/* Of the rows of one type, the first that suits a node runs it. */
typedef struct translation {
  const char *type;
  int since; /* the oldest version of the op that it follows */
  void (*run)(call *c);
  /* The ops that it calls. Each is for the dtype of input 0, or after a colon for that of another
   * input, of the first output (o), bool (b) or int64 (l). */
  const char *needs;
  unsigned flags;
  /* The values that attributes may have, as in "mode=nearest|linear dilations=1". */
  const char *only;
  /* Why else the node does not suit, or NULL. */
  const char *(*objection)(const node *n);
} translation;

/* Each ends with a row of zeros. */
extern const translation attention_rows[], elementwise_rows[], index_rows[], layout_rows[],
    network_rows[], reduce_rows[], window_rows[];

/* Decides how the node runs, and gives NULL; or gives why it cannot run here. */
const char *translate(graph *g, node *n);

#endif
