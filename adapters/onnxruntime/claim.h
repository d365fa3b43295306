/* Divides a graph between the provider and ONNX Runtime's CPU. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_CLAIM_H
#define TENON_ADAPTERS_ONNXRUNTIME_CLAIM_H

#include "graph.h"

#define PROVIDER_NAME "TenonExecutionProvider"

/* A node that falls back. */
typedef struct leftover {
  const struct leftover *next;
  const char *type;
  tenon_dtype dtype;
  const char *reason;
} leftover;

typedef struct claim {
  graph graph;
  size_t group_count;
  const leftover *leftovers; /* those of its subgraphs too */
} claim;

/* Claims what the device can run, in as few groups as the rest allows. Free the claim's graph even
 * if this fails. */
void claim_graph(claim *out_claim, const target *on, const OrtGraph *source,
                 OrtEpGraphSupportInfo *support);

#endif
