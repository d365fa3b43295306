/* Dense updates of parameters. */
#include "ops/rules.h"

INFER(adamw) {
  (void)out;
  const tenon_view *param = VIEW(ADAMW_PARAM);
  static const char *const names[] = {[TENON_ADAMW_GRAD] = "grad", "moment1", "moment2"};
  for (int i = TENON_ADAMW_GRAD; i <= TENON_ADAMW_MOMENT2; i++) {
    TN_TRY(tn_expect_like(ctx, names[i], in[i].as.tensor, "param has", param->dtype, param->rank,
                          param->shape));
  }
  if (INT(ADAMW_STEP) < 1) {
    return tn_reject(ctx, "step is %lld, but steps count from 1", (long long)INT(ADAMW_STEP));
  }
  TN_TRY(tn_read_real(ctx, "learning_rate", ARG(ADAMW_LEARNING_RATE), -DBL_MAX, DBL_MAX));
  TN_TRY(tn_read_real(ctx, "beta1", ARG(ADAMW_BETA1), 0, 1 - 1e-15));
  TN_TRY(tn_read_real(ctx, "beta2", ARG(ADAMW_BETA2), 0, 1 - 1e-15));
  TN_TRY(tn_read_real(ctx, "epsilon", ARG(ADAMW_EPSILON), 0, DBL_MAX));
  return tn_read_real(ctx, "weight_decay", ARG(ADAMW_WEIGHT_DECAY), -DBL_MAX, DBL_MAX);
}

static tensor moving_average(tn_derivation *d, tensor old, tensor latest, double beta) {
  tensor average = OP(multiply, old, beta);
  return INTO(average, add, average, OP(multiply, latest, 1 - beta));
}

/* An output may be any input, so nothing is written until all have been read. */
DERIVATION(adamw) {
  tensor grad = IN(ADAMW_GRAD);
  const double rate = REAL(ADAMW_LEARNING_RATE);
  const double step = (double)INT(ADAMW_STEP);
  tensor first = moving_average(d, IN(ADAMW_MOMENT1), grad, REAL(ADAMW_BETA1));
  tensor second = moving_average(d, IN(ADAMW_MOMENT2), OP(multiply, grad, grad), REAL(ADAMW_BETA2));
  tensor change = OP(sqrt, second);
  INTO(change, scale, change, 1 / sqrt(1 - pow(REAL(ADAMW_BETA2), step)), REAL(ADAMW_EPSILON));
  INTO(change, divide, first, change);
  INTO(change, multiply, change, rate / (1 - pow(REAL(ADAMW_BETA1), step)));
  INTO(OUT(0), subtract, OP(multiply, IN(ADAMW_PARAM), 1 - rate * REAL(ADAMW_WEIGHT_DECAY)),
       change);
  COPY(OUT(1), first);
  COPY(OUT(2), second);
}

#define STATE(name, doc, more) TN_PARAM(TENSOR, name, doc, .flags = TENON_PARAM_BROADCAST | (more))
#define UPDATED(name) TN_PARAM(TENSOR, name "_out", "after the step", .in_place = (name))

const tn_builtin tn_optimizer_ops[] = {
    {"adamw", infer_adamw,
     .doc =
         "One step of Adam with decoupled weight decay; with a decay of 0, of Adam.\n"
         "The moments become m = beta1 m + (1 - beta1) grad and v = beta2 v + (1 - beta2) grad^2.\n"
         "param becomes param (1 - rate decay) - rate m' / (sqrt(v') + epsilon), where m' and v'\n"
         "are the new moments over 1 - beta^step.",
     .dtypes = TENON_FLOATS,
     .arguments = {STATE("param", "the parameters", TENON_PARAM_KEY),
                   STATE("grad", "their gradient, in their shape and dtype", 0),
                   STATE("moment1", "likewise", 0), STATE("moment2", "likewise", 0),
                   TN_PARAM(SCALAR, "learning_rate", "the rate"),
                   TN_PARAM(INT, "step", "this step's number, from 1"),
                   TN_NUMBER("beta1", "from 0 to below 1", "0.9"),
                   TN_NUMBER("beta2", "likewise", "0.999"),
                   TN_NUMBER("epsilon", "added to the root", "1e-8"),
                   TN_NUMBER("weight_decay", "the decay", "0.01")},
     .outputs = {UPDATED("param"), UPDATED("moment1"), UPDATED("moment2")},
     TN_DERIVED(adamw, "multiply add sqrt scale divide subtract cast")},
};
