#include "shapes.h"

static const char *const names[] = {"condition", "x", "y"};

static void build_where(kit_call *call) {
  const kit_case *test = call->test;
  kit_tensor *in[3];
  for (int k = 0; k < 3; k++) {
    in[k] = kit_broadcast_operand(call, names[k], k ? test->dtype : TENON_BOOL, test->rank,
                                  test->shape);
  }
  kit_require(call, call->in[0].kind == TENON_KIND_TENSOR);
  kit_tensor *out = kit_broadcast_result(call, "out", test->dtype, 3, in);
  for (int64_t i = 0; kit_ready(call) && i < out->count; i++) {
    const kit_tensor *from = in[kit_part(in[0], kit_broadcast_index(in[0], out, i)) ? 1 : 2];
    kit_set(out, i, from->data, kit_broadcast_index(from, out, i));
  }
}

static kit_case *add_random(kit_plan *plan, int64_t most) {
  kit_random *random = &plan->random;
  kit_case *test = kit_add_any(plan, (int32_t)kit_between(random, 1, 4), most);
  const int64_t whole = kit_below(random, 3);
  for (int k = 0; k < 3; k++) {
    if (k != whole && kit_below(random, 2)) {
      kit_case_set(test, names[k], k == 1 ? "drop" : "ones", "%d",
                   (int)kit_below(random, 1 << test->rank));
    }
  }
  return test;
}

static void plan_where(kit_plan *plan) {
  kit_family(plan, "ranks");
  for (int32_t rank = 0; rank <= TENON_MAX_RANK; rank++) {
    kit_add_any(plan, rank, 1000)->layout = rank % KIT_LAYOUTS;
  }
  kit_family(plan, "widths");
  for (int i = 0; i < KIT_WIDTH_COUNT; i++) {
    kit_add(plan, KIT_SHAPE(kit_widths[i]));
  }
  kit_family(plan, "numbers");
  for (int i = 0; kit_format_of(plan->dtype).class != KIT_OPAQUE && i < 4; i++) {
    kit_add_text(plan, "shape=3,37 data=noise %s.number=1", names[1 + i % 2]);
  }
  kit_family(plan, "in-place");
  kit_add_text(plan, "shape=3,67 data=bits out.is=x");
  kit_add_text(plan, "shape=3,67 data=bits out.is=y y.layout=gaps condition.ones=2");
  kit_family(plan, "bytes");
  kit_add_text(plan, "shape=300 data=bits condition.data=small condition.bytes=1");
  kit_family(plan, "empty");
  kit_add(plan, KIT_SHAPE(3, 0, 2));
  kit_add_common(plan, add_random);
  kit_family(plan, "large");
  kit_add_tiled(plan, kit_wants_bulk(plan) ? KIT_LARGE : kit_medium(plan), KIT_SHAPE(4099));
  if (kit_wants_huge(plan)) {
    kit_family(plan, "huge");
    kit_add_tiled(plan, KIT_HUGE, KIT_SHAPE(100003));
  }
}

KIT_OPS(where, {"where", KIT_MOVES, build_where, plan_where});
