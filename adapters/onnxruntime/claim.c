#include "claim.h"

#include "table.h"

/* Whether the node is not yet anyone's, or is the CPU's. */
static bool is_left(const node *n, bool *out_is_free) {
  const char *owner = NULL;
  ORT(Node_GetEpName(n->source, &owner));
  *out_is_free = !owner || !*owner;
  return *out_is_free || strcmp(owner, "CPUExecutionProvider") == 0;
}

static void leave(claim *c, const node *n, const char *reason) {
  arena **memory = &c->graph.memory;
  leftover *left = TAKE(memory, 1, leftover);
  *left = (leftover){c->leftovers, arena_print(memory, "%s", n->type),
                     input_of(n, 0) ? n->inputs[0]->dtype : 0,
                     arena_print(memory, "%s", reason ? reason : "ONNX Runtime kept it")};
  c->leftovers = left;
}

typedef struct subgraph {
  claim *claim;
  const OrtGraph *source;
  graph graph;
} subgraph;

static void survey_subgraphs(claim *c, const node *n);

static void survey(void *argument) {
  subgraph *sub = argument;
  graph *g = &sub->graph;
  graph_read(g, sub->claim->graph.on, sub->source);
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++) {
    bool is_free;
    if (is_left(n, &is_free)) {
      leave(sub->claim, n, translate(g, n));
    }
    survey_subgraphs(sub->claim, n);
  }
}

/* ONNX Runtime has divided these before their parent. */
static void survey_subgraphs(claim *c, const node *n) {
  size_t count;
  ORT(Node_GetNumSubgraphs(n->source, &count));
  if (count) {
    const OrtGraph **sources = TAKE(&c->graph.memory, count, const OrtGraph *);
    ORT(Node_GetSubgraphs(n->source, sources, count, NULL));
    for (size_t i = 0; i < count; i++) {
      subgraph sub = {c, sources[i]};
      OrtStatus *status = attempt(survey, &sub);
      graph_free(&sub.graph);
      must_ort(status);
    }
  }
}

/* A function that takes a graph is expanded later, which ONNX Runtime cannot do with fused nodes in
 * that graph. The provider is asked again afterward. */
static bool is_in_function(const OrtGraph *source) {
  const OrtNode *parent = NULL;
  const char *type = NULL;
  ORT(Graph_GetParentNode(source, &parent));
  if (parent) {
    ORT(Node_GetOperatorType(parent, &type));
  }
  return type && strcmp(type, "If") != 0 && strcmp(type, "Loop") != 0 && strcmp(type, "Scan") != 0;
}

void claim_graph(claim *out_claim, const target *on, const OrtGraph *source,
                 OrtEpGraphSupportInfo *support) {
  *out_claim = (claim){0};
  graph *g = &out_claim->graph;
  if (is_in_function(source)) {
    return;
  }
  graph_read(g, on, source);
  /* A node's stage is how often the paths to it leave the provider, at the most. So no path leaves
   * a stage and comes back. */
  size_t *stages = TAKE(&g->memory, g->node_count, size_t);
  size_t last_stage = 0;
  for (size_t i = 0; i < g->node_count; i++) {
    node *n = &g->nodes[i];
    bool is_free;
    if (is_left(n, &is_free)) {
      const char *reason = translate(g, n);
      if (reason || !is_free) {
        n->row = NULL;
        leave(out_claim, n, reason);
      }
    }
    survey_subgraphs(out_claim, n);
    for (size_t k = 0; k < n->input_count; k++) {
      const node *from = n->inputs[k] ? n->inputs[k]->producer : NULL;
      const size_t stage = from ? stages[from - g->nodes] + (from->row && !n->row) : 0;
      stages[i] = stage > stages[i] ? stage : stages[i];
    }
    last_stage = stages[i] > last_stage ? stages[i] : last_stage;
  }
  const OrtNode **group = TAKE(&g->memory, g->node_count, const OrtNode *);
  const OrtNodeFusionOptions options = {ORT_VERSION, .drop_constant_initializers = true};
  for (size_t stage = 0; stage <= last_stage; stage++) {
    size_t count = 0;
    for (size_t i = 0; i < g->node_count; i++) {
      if (g->nodes[i].row && stages[i] == stage) {
        group[count++] = g->nodes[i].source;
      }
    }
    if (count) {
      ORT(GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(support, group, count, &options));
      out_claim->group_count++;
    }
  }
}
