#include "fuse.h"

#include "pattern.h"

typedef struct fusion {
  const char *type;
  const char *inputs; /* the pattern's letter for each */
  const char *pattern;
  bool (*accepts)(const match *m);
  /* Gives the new node its attributes. */
  void (*finish)(graph *g, node *n, const match *m);
} fusion;

static bool is_linear(const match *m) {
  return LETTER(m, 'p')->uses == 1 && LETTER(m, 'w')->rank == 2 && LETTER(m, 'b')->rank == 1;
}

/* The axes of a reduction, if they are constant and it keeps them. */
static tenon_ints kept_axes(const node *n) {
  tensor given = input_of(n, 1) ? n->inputs[1]->constant.host : NULL;
  void *data = NULL;
  if (given) {
    must(tenon_tensor_data(given, &data));
  }
  return !attribute_int(n, "keepdims", 1) ? (tenon_ints){0}
         : given                          ? (tenon_ints){data, tenon_tensor_count(given)}
                                          : attribute_ints(n, "axes");
}

/* How many those are, if they are known to be the last ones; else 0. */
static int64_t last_axes(const node *mean) {
  const tenon_ints axes = kept_axes(mean);
  const int32_t rank = mean->inputs[0]->rank;
  unsigned seen = 0;
  for (int64_t i = 0; i < axes.count; i++) {
    const int64_t axis = axes.items[i];
    const int64_t from_end = axis < 0 ? -1 - axis : axis < rank ? rank - 1 - axis : TENON_MAX_RANK;
    seen |= 1U << (from_end < TENON_MAX_RANK ? from_end : 31);
  }
  return axes.count <= TENON_MAX_RANK && seen + 1 == 1U << axes.count ? axes.count : 0;
}

static bool is_norm(const match *m) {
  const int64_t count = last_axes(LETTER(m, 'v')->producer);
  const value *epsilon = LETTER(m, 'e');
  return count && is_plain_number(m, epsilon) && real_of(epsilon->constant.host) >= 0 &&
         (!LETTER(m, 'm') || last_axes(LETTER(m, 'm')->producer) == count);
}

static void finish_norm(graph *g, node *n, const match *m) {
  int64_t *axis = TAKE(&g->memory, 1, int64_t);
  *axis = -last_axes(LETTER(m, 'v')->producer);
  attribute_add(g, n, "axis")->ints = (tenon_ints){axis, 1};
  attribute_add(g, n, "epsilon")->scalar =
      tenon_scalar_float(real_of(LETTER(m, 'e')->constant.host));
}

/* Whether the norm can take over the product or the sum that follows it. */
static bool takes_bias(const match *m) {
  const node *norm = LETTER(m, 'n')->producer;
  return LETTER(m, 'n')->uses == 1 && norm->output_count == 1 && !input_of(norm, 2);
}
static bool takes_scale(const match *m) {
  return takes_bias(m) && !input_of(LETTER(m, 'n')->producer, 1);
}

static void extend_norm(graph *g, node *n, const match *m) {
  (void)g;
  n->attributes = LETTER(m, 'n')->producer->attributes;
}

static bool is_softmax(const match *m) {
  const tenon_ints peak = kept_axes(LETTER(m, 'm')->producer);
  const tenon_ints sum = kept_axes(LETTER(m, 's')->producer);
  return peak.count == 1 && sum.count == 1 && *peak.items == *sum.items;
}

static void finish_softmax(graph *g, node *n, const match *m) {
  attribute_add(g, n, "axis")->ints = kept_axes(LETTER(m, 's')->producer);
}

static void finish_gelu(graph *g, node *n, const match *m) {
  attribute_add(g, n, "approximate")->text = LETTER(m, 't') ? "tanh" : "none";
}

/* `n` is where a query that sees no key gets zeros, as it does from Tenon's op. */
static bool hides_weights(const match *m) {
  const tenon_ints axes =
      LETTER(m, 'r') ? kept_axes(LETTER(m, 'r')->producer) : (tenon_ints){(int64_t[]){-1}, 1};
  return (!LETTER(m, 'r') || LETTER(m, 'z')) && LETTER(m, 'p')->uses <= (LETTER(m, 'n') ? 2 : 1) &&
         axes.count == 1 && *axes.items == -1;
}

static void finish_attention(graph *g, node *n, const match *m) {
  n->version = LETTER(m, 'p')->producer->version;
  n->attributes = LETTER(m, 'p')->producer->attributes;
  if (LETTER(m, 'n')) {
    attribute_add(g, n, "zeros for NaN");
  }
}

#define ROOT(d) "Sqrt(Add(v:ReduceMean((Pow(" d ",2)|Mul(" d "," d "))),e))"
#define NORM(top, d)                                                                               \
  "(Div(" top "," ROOT(d) ")|Mul(" top ",(Reciprocal(" ROOT(d) ")|Div(1," ROOT(d) "))))"

#define ERF "Erf((Div(x,1.41421356)|Mul(x,0.70710678)))"
#define TANH                                                                                       \
  "t:Tanh((Mul(0.79788456,Add(x,Mul(0.044715,(Pow(x,3)|Mul(x,Mul(x,x))))))|"                       \
  "Mul(Mul(x,0.79788456),Add(1,Mul(Mul(x,0.044715),x)))))"
#define GATE "Add(1,(" ERF "|" TANH "))"

#define SEES_NOTHING "(IsNaN(p)|Equal(r:ReduceMax(m),-inf))"
#define PRODUCT "MatMul((Mul(q,#a)|q),(Mul(k,#b)|k))"
#define SCALED "(Mul(" PRODUCT ",#c)|Div(" PRODUCT ",#d)|" PRODUCT ")"
#define SCORES "(Where(s," SCALED ",#f)|Where(h,#f," SCALED ")|" SCALED ")"
#define WEIGHTS "p:Softmax((z:Add(" SCORES ",m)|" SCORES "))"

static const fusion fusions[] = {
    {"fused linear", "xwb", "Add(p:MatMul(x,w),b)", is_linear},
    {"LayerNormalization", "x", NORM("Sub(x,m:ReduceMean(x))", "Sub(x,m)"), is_norm, finish_norm},
    {"LayerNormalization", "xw", "Mul(n:LayerNormalization(x),w)", takes_scale, extend_norm},
    {"LayerNormalization", "xwb", "Add(n:(LayerNormalization(x,w)|LayerNormalization(x)),b)",
     takes_bias, extend_norm},
    {"RMSNormalization", "x", NORM("x", "x"), is_norm, finish_norm},
    {"RMSNormalization", "xw", "Mul(n:RMSNormalization(x),w)", takes_scale, extend_norm},
    {"Gelu", "x", "(Mul(Mul(x," GATE "),0.5)|Mul(Mul(x,0.5)," GATE ")|Mul(x,Mul(0.5," GATE ")))",
     NULL, finish_gelu},
    {"Softmax", "x", "Div(e:Exp(Sub(x,m:ReduceMax(x))),s:ReduceSum(e))", is_softmax,
     finish_softmax},
    {"LogSoftmax", "x", "Sub(d:Sub(x,m:ReduceMax(x)),Log(s:ReduceSum(Exp(d))))", is_softmax,
     finish_softmax},
    {"Swish", "x", "Mul(x,Sigmoid(x))"},
    {"fused attention", "qkvmshfabcd",
     "MatMul((Where(n:" SEES_NOTHING ",0," WEIGHTS ")|" WEIGHTS "),v)", hides_weights,
     finish_attention},
};

static bool try_fusion(graph *g, node *n, const fusion *f) {
  match m;
  if (!pattern_find(f->pattern, n->outputs[0], f->accepts, &m)) {
    return false;
  }
  node fused = {n->source,
                f->type,
                n->name,
                NEWEST_OPSET,
                .outputs = n->outputs,
                .input_count = strlen(f->inputs),
                .output_count = 1};
  fused.inputs = TAKE(&g->memory, fused.input_count, value *);
  for (size_t i = 0; i < fused.input_count; i++) {
    fused.inputs[i] = LETTER(&m, f->inputs[i]);
  }
  if (f->finish) {
    f->finish(g, &fused, &m);
  }
  if (translate(g, &fused)) {
    return false;
  }
  *n = fused;
  return true;
}

static bool only_converts(const node *n) {
  return n && (strcmp(n->type, "Identity") == 0 || strcmp(n->type, "Cast") == 0 ||
               strcmp(n->type, "CastLike") == 0);
}

/* Lets patterns see past nodes that change nothing, and what a converted number becomes. */
static void simplify(graph *g, node *n) {
  for (size_t i = 0; i < n->input_count; i++) {
    const node *from = n->inputs[i] ? n->inputs[i]->producer : NULL;
    if (only_converts(from) && from->inputs[0]->dtype == n->inputs[i]->dtype) {
      from->inputs[0]->uses += n->inputs[i]->uses-- > 1;
      n->inputs[i] = from->inputs[0];
    }
  }
  value *result = n->outputs[0];
  if (only_converts(n) && is_number(n->inputs[0]) && is_float(result->dtype)) {
    tenon_scalar number;
    tensor given = n->inputs[0]->constant.host;
    result->rank = tenon_tensor_rank(given);
    must(tenon_scalar_cast(scalar_of(given), result->dtype, &number));
    must(tenon_tensor_from_host(g->on->runtime, result->dtype, result->rank,
                                tenon_tensor_shape(given), number.as.bytes,
                                &result->constant.host));
  }
}

void fuse(graph *g) {
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++) {
    simplify(g, n);
  }
  for (node *n = g->nodes; n < g->nodes + g->node_count; n++) {
    for (size_t i = 0; i < COUNT(fusions) && !try_fusion(g, n, &fusions[i]); i++) {
    }
  }
}
