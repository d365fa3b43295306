#include "known.h"

#include <math.h>

#include "shapes.h"

// clang-format off
static const struct {
  const char *op, *text;
  tenon_dtype dtype; /* 0 for float32 and float64 */
  bool is_huge;
} cases[] = {
    {"matmul", "shape=2,2,2 x.values=0,1,2,3 y.is=x out.layout=transposed out.values=2,3,6,11"},
    {"log_softmax", "shape=2 x.values=0,-200 out.values=0,-200"},
    {"softmax", "shape=4,1024 data=ones tiles=262145 out.values=0.0009765625", TENON_FLOAT32, true},
    {"attention", "shape=1,1,1,2,2,2,2 .rank=2 query.values=0 key.values=0 value.values=1,2,3,4 "
                  ".mask=bool mask.values=0,0,1,1 out.values=0,0,2,3"},
    {"layer_norm", "shape=2 x.values=9999,10001 scale.absent=1 bias.absent=1 out.values=-1,1"},
    {"rms_norm", "shape=2,2 x.values=3,4,6,8 x.layout=gaps scale.absent=1 .epsilon=0 "
                 "out.values=0.8485,1.1314"},
    {"gelu", "shape=2 .approximate=1 x.values=-14,20.625 out.values=-0,20.625"},
    {"tanh", "shape=3 x.values=50,1000,-1000 out.values=1,1,-1"},
    {"max", "shape=3 x.values=1,nan,3 out.values=nan"},
    {"argmax", "shape=3 x.values=1,nan,3 out.values=1"},
    {"argmax", "shape=3 x.values=14,13,11 out.values=0", TENON_INT32},
    {"conv2d", "shape=1,1,1,1,1,2,1,1 x.values=0,1 x.layout=gaps filter.values=2 bias.absent=1 "
               "out.values=0,2"},
    {"pool2d", "shape=1,1,3,3 x.values=0,1,2,3,4,5,6,7,8 .kernel_size=2,2 .strides=2,2 "
               ".ceil_mode=1 .pooling_type=avg .exclusive=0 out.values=2,3.5,6.5,8"},
    {"index_select", "shape=1 count=3 bad=negative"},
    {"adamw", "shape=2,3 param.values=0 grad.values=1 moment1.values=0 moment2.values=0 "
              "param.layout=transposed param_out.is=param .learning_rate=0.1 .step=1 "
              "param_out.values=-0.1"},
    {"lerp", "shape=2 x.values=1e9,nan y.values=0.1 weight.values=1 out.values=0.1,nan"},
    {"scale", "shape=1 .scale=nan out.values=nan"},
    /* Philox4x32-10's published words for a key and a counter of zeros. */
    {"random_bits", "shape=4 .seed=0 out.values=0x6627e8d5,-0x1e963a73,-0x43a853b4,-0x64ff2428",
     TENON_INT32},
};
// clang-format on

void kit_add_known(kit_plan *plan) {
  const bool is_wide_float = plan->dtype == TENON_FLOAT32 || plan->dtype == TENON_FLOAT64;
  kit_family(plan, "known");
  for (int i = 0; i < KIT_LENGTH(cases); i++) {
    if (kit_is_op(plan->reference, cases[i].op) && (plan->thorough || !cases[i].is_huge) &&
        (cases[i].dtype ? cases[i].dtype == plan->dtype : is_wide_float)) {
      kit_add_text(plan, "%s", cases[i].text);
    }
  }
}

void kit_check_stated_results(kit_call *call) {
  for (const kit_value *out = call->out; out < call->out + call->out_count; out++) {
    kit_wide stated[KIT_MAX_STATED];
    const int count =
        out->kind == TENON_KIND_TENSOR ? kit_setting_values(call, out->name, stated) : 0;
    const kit_tensor *tensor = out->tensors;
    for (int64_t i = 0; count && kit_ready(call) && i < tensor->count * tensor->format.parts; i++) {
      const kit_wide value = kit_get(tensor, i), right = stated[i % count];
      if (!kit_require(call, value == right || fabsl(value - right) < 1e-4L ||
                                 (isnan(value) && isnan(right)))) {
        snprintf(call->why, sizeof call->why, "%s.values has %Lg where the reference gives %Lg",
                 out->name, right, value);
      }
    }
  }
}
