/* The provider's own copy of a graph, which outlives ONNX Runtime's and can be rewritten. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_GRAPH_H
#define TENON_ADAPTERS_ONNXRUNTIME_GRAPH_H

#include "target.h"

typedef struct node node;

/* Where a value's elements are: in either place, or in both. */
typedef struct slot {
  tensor host;
  tensor device;
} slot;

typedef struct value {
  const char *name;
  struct value *next;
  size_t id;
  tenon_dtype dtype; /* 0 unless it is a tensor of a dtype that the provider takes */
  int32_t rank;      /* -1 if only a run will tell */
  node *producer;
  size_t uses;                     /* by nodes, and as an output */
  const node *last_use;            /* NULL for an output, and for what nothing uses */
  bool is_shape;                   /* computed from shapes and small constants alone */
  const OrtValueInfo *initializer; /* of a constant; valid while ONNX Runtime's graph is */
  slot constant; /* only a small one is kept on the host; fusion adds numbers that it infers */
} value;

typedef struct attribute {
  const char *name;
  const struct attribute *next;
  tenon_ints ints;     /* one integer is a list of one */
  tenon_scalar scalar; /* a float, or a tensor of one element */
  const char *text;
} attribute;

struct node {
  const OrtNode *source; /* valid while ONNX Runtime's graph is */
  const char *type;      /* with its domain, unless that is ONNX's own */
  const char *name;
  int version;
  const attribute *attributes;
  value **inputs; /* an absent one is NULL; those of its subgraphs come last */
  value **outputs;
  size_t input_count;
  size_t output_count;
  /* How it runs: */
  const struct translation *row;
  const tenon_op *op; /* the first that the row needs */
  bool on_host;
};

typedef struct graph {
  arena *memory;
  const target *on;
  node *nodes; /* each after those that it reads */
  size_t node_count;
  value *values;
  size_t value_count;
  void *by_name;
} graph;

/* Free the graph even if this fails. */
void graph_read(graph *g, const target *on, const OrtGraph *source);
void graph_free(graph *g);
/* NULL if there is none of that name. */
value *graph_find(const graph *g, const char *name);
/* The graph's values for the inputs or the outputs of a node of ONNX Runtime. */
value **graph_inputs_of(graph *g, const OrtNode *source, size_t *out_count);
value **graph_outputs_of(graph *g, const OrtNode *source, size_t *out_count);
/* A copy of a constant on a device. */
void constant_load(const graph *g, const value *v, tenon_device *device, tensor *out_tensor);

static inline value *input_of(const node *n, size_t i) {
  return i < n->input_count ? n->inputs[i] : NULL;
}
static inline value *output_of(const node *n, size_t i) {
  return i < n->output_count ? n->outputs[i] : NULL;
}
/* Whether it is a constant of one element. */
static inline bool is_number(const value *v) {
  return v && tenon_tensor_count(v->constant.host) == 1;
}

attribute *attribute_add(graph *g, node *n, const char *name);
/* NULL if the node lacks it. ONNX Runtime fills in the defaults that are constants. */
const attribute *attribute_find(const node *n, const char *name);
tenon_ints attribute_ints(const node *n, const char *name);
int64_t attribute_int(const node *n, const char *name, int64_t otherwise);
double attribute_real(const node *n, const char *name, double otherwise);
bool attribute_is(const node *n, const char *name, const char *text);

#endif
