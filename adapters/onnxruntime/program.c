#include "program.h"

#include <stdio.h>

#include "call.h"
#include "fuse.h"

/* Nothing here changes once it is made, so any number of runs may share it. */
typedef struct program {
  OrtNodeComputeInfo info;
  target *on;
  graph graph;
  value **inputs;
  value **outputs;
  size_t input_count;
  size_t output_count;
} program;

typedef struct run {
  program *program;
  OrtKernelContext *context;
  call call;
} run;

static void clear(slot *s) {
  tenon_tensor_release(s->host);
  tenon_tensor_release(s->device);
  *s = (slot){0};
}

static void run_node(call *c, const node *n) {
  c->node = n;
  n->row->run(c);
  call_end(c);
  for (size_t i = 0; i < n->input_count + n->output_count; i++) {
    const value *v = i < n->input_count ? n->inputs[i] : n->outputs[i - n->input_count];
    if (v && v->last_use == n) {
      clear(&c->slots[v->id]);
    }
  }
}

static void deliver(run *r, size_t i) {
  call *c = &r->call;
  const value *v = r->program->outputs[i];
  const slot *s = &c->slots[v->id];
  c->node = v->producer;
  tensor x = s->host ? s->host : s->device;
  if (!s->host && c->on->device != c->on->cpu && !tenon_tensor_is_contiguous(x)) {
    x = copied(c, x);
  }
  c->node = NULL;
  OrtValue *output = NULL;
  void *data = NULL;
  ORT(KernelContext_GetOutput(r->context, i, tenon_tensor_shape(x), (size_t)tenon_tensor_rank(x),
                              &output));
  if (output) {
    ORT(GetTensorMutableData(output, &data));
    must(tenon_tensor_read(x, data, tenon_tensor_bytes(x)));
  }
  call_end(c);
}

static void run_all(void *argument) {
  run *r = argument;
  const program *p = r->program;
  call *c = &r->call;
  c->slots = allocated(calloc(p->graph.value_count, sizeof *c->slots));
  c->stream = target_take_stream(p->on);
  for (size_t i = 0; i < p->input_count; i++) {
    const OrtValue *given = NULL;
    ORT(KernelContext_GetInput(r->context, i, &given));
    c->slots[p->inputs[i]->id].host = wrap_value(p->on->cpu, given);
  }
  for (size_t i = 0; i < p->graph.node_count; i++) {
    if (p->graph.nodes[i].row) {
      run_node(c, &p->graph.nodes[i]);
    }
  }
  for (size_t i = 0; i < p->output_count; i++) {
    deliver(r, i);
  }
  must(tenon_stream_wait(c->stream));
}

static OrtStatus *blame(const node *n, OrtStatus *status) {
  char text[1024];
  snprintf(text, sizeof text, "%s '%.200s': %s", n->type, n->name, ort->GetErrorMessage(status));
  const OrtErrorCode code = ort->GetErrorCode(status);
  ort->ReleaseStatus(status);
  return ort->CreateStatus(code, text);
}

static OrtStatus *compute(OrtNodeComputeInfo *info, void *state, OrtKernelContext *context) {
  (void)state;
  program *p = (program *)info;
  run r = {p, context, {p->on}};
  call *c = &r.call;
  OrtStatus *status = attempt(run_all, &r);
  if (status && c->stream) {
    /* A stream works again once its failure is reported. Uploads go by the device's own. */
    tenon_stream_wait(c->stream);
    tenon_stream_wait(tenon_device_stream(p->on->device));
  }
  call_end(c);
  for (size_t i = 0; c->slots && i < p->graph.value_count; i++) {
    clear(&c->slots[i]);
  }
  free(c->slots);
  target_return_stream(p->on, c->stream);
  return status && c->node ? blame(c->node, status) : status;
}

static OrtStatus *create_state(OrtNodeComputeInfo *info, OrtNodeComputeContext *context,
                               void **out_state) {
  (void)context;
  *out_state = info;
  return NULL;
}

static void release_state(OrtNodeComputeInfo *info, void *state) { (void)info, (void)state; }

/* Drops the nodes that no output needs, finds each value's last use, and uploads the constants. */
static void plan(program *p) {
  graph *g = &p->graph;
  bool *is_needed = TAKE(&g->memory, g->value_count, bool);
  for (size_t i = 0; i < p->output_count; i++) {
    is_needed[p->outputs[i]->id] = true;
  }
  for (node *n = g->nodes + g->node_count; n-- > g->nodes;) {
    bool is_live = false;
    for (size_t i = 0; i < n->output_count; i++) {
      value *v = n->outputs[i];
      if (v && is_needed[v->id]) {
        is_live = true;
      } else if (v) {
        v->last_use = n;
      }
    }
    n->row = is_live ? n->row : NULL;
    for (size_t i = 0; is_live && i < n->input_count; i++) {
      value *v = n->inputs[i];
      if (v && !is_needed[v->id]) {
        is_needed[v->id] = true;
        v->last_use = n;
      }
      if (v && v->initializer && !v->constant.device) {
        constant_load(g, v, p->on->device, &v->constant.device);
      }
    }
  }
  /* A later failure must not reach back to the weights. */
  must(tenon_stream_wait(tenon_device_stream(p->on->device)));
}

typedef struct making {
  program *program;
  target *on;
  const graph *whole;
  const OrtGraph *nodes;
  const OrtNode *fused;
} making;

static void make(void *argument) {
  making *m = argument;
  program *p = m->program = allocated(malloc(sizeof *p));
  *p = (program){{ORT_VERSION, create_state, compute, release_state}, m->on};
  graph *g = &p->graph;
  graph_read(g, p->on, m->nodes);
  p->inputs = graph_inputs_of(g, m->fused, &p->input_count);
  p->outputs = graph_outputs_of(g, m->fused, &p->output_count);
  for (size_t i = 0; i < p->input_count; i++) {
    const value *outside = graph_find(m->whole, p->inputs[i]->name);
    p->inputs[i]->is_shape = outside && outside->is_shape;
  }
  for (size_t i = 0; i < p->output_count; i++) {
    p->outputs[i]->uses++;
  }
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++) {
    const char *reason = translate(g, n);
    if (reason) {
      reject("%s '%s' was claimed, but now %s", n->type, n->name, reason);
    }
  }
  fuse(g);
  plan(p);
}

OrtStatus *program_create(target *on, const graph *whole, const OrtGraph *nodes,
                          const OrtNode *fused, OrtNodeComputeInfo **out_program) {
  making m = {NULL, on, whole, nodes, fused};
  OrtStatus *status = attempt(make, &m);
  if (status) {
    program_destroy((OrtNodeComputeInfo *)m.program);
  } else {
    *out_program = &m.program->info;
  }
  return status;
}

void program_destroy(OrtNodeComputeInfo *info) {
  if (info) {
    graph_free(&((program *)info)->graph);
    free(info);
  }
}
