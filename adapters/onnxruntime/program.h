/* A group of nodes that runs as one node of ONNX Runtime. Its inputs and outputs are in host
 * memory, and all between them stays on the device. */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_PROGRAM_H
#define TENON_ADAPTERS_ONNXRUNTIME_PROGRAM_H

#include "graph.h"

/* `whole` is the graph that the nodes were claimed from. */
OrtStatus *program_create(target *on, const graph *whole, const OrtGraph *nodes,
                          const OrtNode *fused, OrtNodeComputeInfo **out_program);
void program_destroy(OrtNodeComputeInfo *info);

#endif
