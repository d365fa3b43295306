#include "families.h"

#include "formula.h"

/* The bytes that the reference takes, or -1 if the case has no meaning. */
static int64_t cost_of(const kit_case *test) {
  kit_call call;
  kit_build_call(&call, test);
  kit_call_release(&call);
  return kit_ready(&call) ? (int64_t)call.allocated : -1;
}

/* Gives each tensor of the case a layout of its own. */
static void vary_layouts(kit_plan *plan, kit_case *test, int number) {
  static const int written[] = {KIT_LAYOUT_TRANSPOSED, KIT_LAYOUT_GAPS, KIT_LAYOUT_REVERSED,
                                KIT_LAYOUT_SHUFFLED};
  test->in_place = 0;
  const kit_case plain = *test;
  kit_call call;
  kit_build_call(&call, &plain);
  for (int i = 0; i < call.in_count + call.out_count; i++) {
    const bool is_output = i >= call.in_count;
    const kit_value *value = is_output ? &call.out[i - call.in_count] : &call.in[i];
    if (value->takes_layout && !value->in_place) {
      /* First only the outputs; in every third case only shuffled ones, which vary the most. */
      const int64_t layout = number % 3 == 2 ? KIT_LAYOUT_SHUFFLED
                             : is_output     ? written[(number + i) % 4]
                                         : kit_below(&plan->random, number < 2 ? 1 : KIT_LAYOUTS);
      kit_case_set(test, value->name, "layout", "%s", kit_layouts[layout]);
    }
  }
  kit_call_release(&call);
}

static void add_views(kit_plan *plan) {
  kit_family(plan, "views");
  for (int i = 0; i < (plan->leads || plan->thorough ? 24 : 6); i++) {
    vary_layouts(plan, plan->add(plan, i % 6 == 5 ? 8000 : 300), i);
  }
}

/* A case whose operands do not broadcast, with several axes for strides to tell apart. */
static kit_case draw_whole(kit_plan *plan) {
  kit_case best = {0};
  for (int64_t i = 0, most = -1; i < 6; i++) {
    const kit_case test = *plan->add(plan, 400);
    plan->count -= !plan->out_of_memory;
    int64_t axes = 0;
    for (int32_t axis = 0; axis < test.rank; axis++) {
      axes += test.shape[axis] > 1;
    }
    const int64_t score = 2 * kit_min(axes, 3) + 3 * (test.rank && test.shape[test.rank - 1] > 8);
    best = score > most ? test : best;
    most = kit_max(most, score);
  }
  best.in_place = 0;
  kit_case whole = best;
  for (int place = kit_setting_count(&whole) - 1; place >= 0; place--) {
    if (kit_filter_has(".number,.drop,.ones", strchr(whole.settings[place].name, '.'))) {
      kit_case_unset(&whole, place);
    }
  }
  return cost_of(&whole) < 0 ? best : whole;
}

/* Gives the layout to tensor `chosen` alone, or to all but that. False if there is no such case. */
static bool single_out(kit_case *test, int chosen, int layout, bool alone) {
  const kit_case plain = *test;
  kit_call call;
  kit_build_call(&call, &plain);
  int number = 0;
  for (int i = 0; i < call.in_count + call.out_count; i++) {
    const kit_value *value = i < call.in_count ? &call.in[i] : &call.out[i - call.in_count];
    if (value->takes_layout && !value->in_place && (number++ == chosen) == alone) {
      kit_case_set(test, value->name, "layout", "%s", kit_layouts[layout]);
    }
  }
  kit_call_release(&call);
  return chosen < number && (alone || number > 2) && cost_of(test) >= 0;
}

/* A fast path asks whether the tensors are dense, or alike, and may forget to ask one of them. The
 * seed's parity chooses between the two forms of gaps and of reversal. */
static void add_odd_ones(kit_plan *plan) {
  static const struct {
    int layout, parity;
    bool alone;
  } ways[] = {{KIT_LAYOUT_GAPS, 1, true},        {KIT_LAYOUT_GAPS, 0, true},
              {KIT_LAYOUT_TRANSPOSED, 0, true},  {KIT_LAYOUT_REVERSED, 1, true},
              {KIT_LAYOUT_REVERSED, 0, true},    {KIT_LAYOUT_BROADCAST, 0, true},
              {KIT_LAYOUT_REPEATED, 0, true},    {KIT_LAYOUT_SHUFFLED, 0, true},
              {KIT_LAYOUT_TRANSPOSED, 0, false}, {KIT_LAYOUT_GAPS, 1, false}};
  const bool takes_all = plan->leads || plan->thorough;
  kit_family(plan, "odd-one");
  for (int way = 0; way < KIT_LENGTH(ways); way++) {
    if (takes_all || (!plan->derived && (way == 0 || kit_below(&plan->random, 5) == 0))) {
      kit_case drawn = draw_whole(plan);
      drawn.seed += (drawn.seed + ways[way].parity) % 2;
      kit_call call;
      kit_build_call(&call, &drawn);
      kit_call_release(&call);
      for (int chosen = 0; chosen < call.in_count + call.out_count; chosen++) {
        kit_case test = drawn;
        if (single_out(&test, chosen, ways[way].layout, ways[way].alone)) {
          *kit_add(plan, 0, NULL) = test;
        }
      }
    }
  }
}

/* A handle says neither which tensor it is, nor what that holds, nor that its offset is small. */
static void add_memory(kit_plan *plan) {
  kit_family(plan, "memory");
  for (int i = 0; i < (plan->leads ? 8 : 2); i++) {
    kit_case *test = plan->add(plan, i < 6 ? 300 : 8000);
    test->together = i % 2;
    test->decoy = !test->together;
    test->in_place = 0;
  }
  const int64_t skip = plan->room > UINT64_C(4100) << 20 ? 4096 : 2048;
  if (plan->leads && !plan->derived && plan->room > (uint64_t)(skip + 4) << 20) {
    kit_family(plan, "far");
    kit_case *test = plan->add(plan, 300);
    test->together = 1;
    test->skip = skip;
  }
}

/* What a kernel keeps outside its device's state belongs to the first runtime that calls it. */
static void add_sharing(kit_plan *plan) {
  kit_family(plan, "spread");
  for (int i = 0; plan->leads && !plan->derived && plan->device_count > 1 && i < 2; i++) {
    kit_case *test = plan->add(plan, i ? 8000 : 300);
    test->threads = 2;
    test->spread = 1;
    test->repeats = 20;
  }
  kit_family(plan, "restart");
  if (plan->restarts) {
    plan->add(plan, 3000)->restart = 1;
  }
}

static void add_flights(kit_plan *plan) {
  kit_family(plan, "in-flight");
  for (int i = 0; i < (plan->leads || plan->thorough ? 8 : 1); i++) {
    kit_case *test = plan->add(plan, i % 4 == 3 ? 30000 : i % 4 == 2 ? 3000 : 200);
    test->flight = i == 4 ? 40 : 6;
    test->streams = i % 2 ? 3 : 0;
    test->stream = i % 4 == 2;
    test->repeats = i < 2 && plan->leads;
    test->layout = i == 6 && !test->in_place ? KIT_LAYOUT_GAPS : test->layout;
  }
  /* What fails late must not be wiped out by the calls behind it, nor reach other streams. */
  for (int i = 0; plan->leads && i < 2; i++) {
    kit_case *test = plan->add(plan, 200);
    test->flight = 4;
    test->streams = 2 * i;
    test->bad = KIT_BAD_EXTENT;
    plan->count -= cost_of(test) < 0;
  }
}

/* Streams stay busy with a kernel for longer than a time slice, and every result is kept. So
 * whatever they share is shown up, even where a simulated device has one core to itself. */
static void add_crowds(kit_plan *plan) {
  kit_family(plan, "crowd");
  for (int i = 0; plan->leads && !plan->derived && plan->may_queue && i < 4; i++) {
    kit_case best = {0};
    for (int k = 0; k < 8; k++) {
      const kit_case test = *plan->add(plan, i == 3 ? 4000 : i ? 30000 : 100000);
      plan->count -= !plan->out_of_memory;
      best = !k || kit_span(test.shape, 0, test.rank) > kit_span(best.shape, 0, best.rank) ? test
                                                                                           : best;
    }
    const int64_t bytes = plan->room > 512 << 20 ? 16 << 20 : (int64_t)plan->room / 32;
    best.crowd = kit_min(bytes / kit_max(cost_of(&best), 1), i == 3 ? 40 : 15);
    best.flight = best.streams = 2;
    best.stream = 1;
    if (best.crowd) {
      *kit_add(plan, 0, NULL) = best;
    }
  }
}

static bool is_plain(const kit_planned *planned, int64_t elements) {
  const kit_case *test = &planned->test;
  return !test->bad && !test->refused && !test->threads && !test->repeats && !test->soak &&
         test->count < 5000 && strcmp(planned->family, "random") != 0 &&
         kit_span(test->shape, 0, test->rank) * kit_max(test->tiles, 1) * kit_max(test->width, 1) <
             elements;
}

/* An op may take its ordinary paths on many more cases than a flight has room for, and each path
 * may have a buffer of its own. So some of the op's own cases also fly, each with its double. */
static void add_pairs(kit_plan *plan, int64_t own) {
  kit_family(plan, "pairs");
  for (int64_t i = 0; plan->leads && !plan->derived && i < own; i++) {
    kit_case test = plan->cases[i].test;
    const bool opens_family = plan->cases[i].number < 2 || i % 8 == 0;
    const bool is_list = strcmp(plan->cases[i].family, "many") == 0 && test.count < 300;
    if ((opens_family || is_list) && is_plain(&plan->cases[i], 300000)) {
      test.flight = 2;
      test.streams = 2 * (i % 2);
      *kit_add(plan, 0, NULL) = test;
    }
  }
}

static void add_wear(kit_plan *plan, int64_t own) {
  kit_family(plan, "wear");
  for (int i = 0; plan->leads && !plan->derived && i < 2; i++) {
    kit_case *test = plan->add(plan, 40);
    test->in_place = 0;
    test->flight = i ? 0 : 4;
    test->launches = plan->thorough ? 70000 : i ? 1100 : 4400;
  }
  /* Each family may take a path of its own, with its own leak. */
  for (int64_t i = 0; plan->leads && !plan->derived && i < own; i++) {
    kit_case test = plan->cases[i].test;
    if ((plan->cases[i].number == 0 || i % 16 == 0) && is_plain(&plan->cases[i], 100000)) {
      test.soak = 1;
      *kit_add(plan, 0, NULL) = test;
    }
  }
}

/* The extents of a case: its shape, then two fields of the released ops, then its paddings. */
static int64_t *extent_at(kit_case *test, int64_t place) {
  return place < test->rank        ? &test->shape[place]
         : place == test->rank     ? &test->count
         : place == test->rank + 1 ? &test->width
                                   : &test->paddings[place - test->rank - 2];
}

/* Makes all the extents as near to `most` as the op allows. */
static void make_small(kit_case *test, int64_t most) {
  test->padding_row = kit_min(test->padding_row, 1);
  for (int64_t place = test->rank + 7; place >= 0; place--) {
    int64_t *extent = extent_at(test, place);
    const int64_t before = *extent;
    const bool is_padding = place > test->rank + 1;
    *extent = is_padding ? kit_max(kit_min(before, most - 1), 0)
                         : kit_min(before, most + (place == test->rank));
    if (*extent != before && cost_of(test) < 0) {
      *extent = before;
    }
  }
}

/* Adds the case with one extent at `length`, if the op takes that within so many bytes. */
static void stretch(kit_plan *plan, kit_case test, int64_t place, int64_t length, int64_t bytes) {
  int64_t *extent = extent_at(&test, place);
  if (*extent == 0 || (plan->reference->longest && length > plan->reference->longest)) {
    return;
  }
  test.data = plan->only_moves ? KIT_DATA_BITS : length > 1 << 20 ? KIT_DATA_SMALL : test.data;
  test.index = length > 1 << 20 ? KIT_INDEX_REVERSED : test.index;
  test.share = place == test.rank ? KIT_SHARE_ALLOCATION : test.share;
  *extent = 33;
  const int64_t small = cost_of(&test);
  *extent = 65;
  const int64_t step = (cost_of(&test) - small) / 32;
  if (small < 0 || step < 0 || step > bytes / length) {
    return;
  }
  test.tiles = 3;
  const bool tiles = place == 0 && place < test.rank && length > 1 << 20 && cost_of(&test) >= 0;
  test.tiles = tiles ? length / 4099 + 1 : 0;
  *extent = tiles ? 4099 : length;
  *kit_add(plan, 0, NULL) = test;
}

static kit_case draw(kit_plan *plan, int64_t most) {
  kit_case test = *plan->add(plan, 200);
  plan->count -= !plan->out_of_memory;
  make_small(&test, most);
  return test;
}

/* Three axes with the op's own in the middle tell the most for their time. */
static int64_t merit(const kit_case *test) {
  return 4 * kit_min(test->rank, 3) - 3 * kit_max(test->rank - 3, 0) +
         (kit_axis(test->axis, test->rank) == 1) - (kit_setting_count(test) > 2);
}

/* Past a work-group, a 16-bit grid, and both float32's whole numbers and 2^16 groups of 256. */
static void add_limits(kit_plan *plan) {
  kit_family(plan, "limits");
  const bool is_elementwise = plan->reference->build == kit_build_formula;
  for (int i = 0; plan->leads && i < (plan->derived ? 2 : is_elementwise ? 3 : 8); i++) {
    const kit_case test = draw(plan, 2);
    for (int64_t place = 0; place < test.rank + 8; place++) {
      stretch(plan, test, place, i % 2 ? 4099 : 1031, 64 << 20);
      if (i < 4 && (place != test.rank || i < 2)) {
        stretch(plan, test, place, 65539 + 32 * i, 96 << 20);
      }
    }
  }
  if (!plan->leads || (plan->derived && !plan->thorough)) {
    return;
  }
  kit_case best = draw(plan, 1);
  for (int i = 0; i < 15; i++) {
    const kit_case test = draw(plan, 1);
    best = merit(&test) > merit(&best) ? test : best;
  }
  /* The core merges the axes of an elementwise op, so one stands for all. */
  if (is_elementwise) {
    best.rank = 1;
    memset(best.shape + 1, 0, sizeof best.shape - sizeof *best.shape);
    memset(best.settings, 0, sizeof best.settings);
  }
  for (int64_t place = 0; place < best.rank + 2; place++) {
    stretch(plan, best, place, KIT_LONG_AXIS + 259, INT64_C(1200) << 20);
  }
}

void kit_add_families(kit_plan *plan) {
  const int64_t own = plan->count;
  add_views(plan);
  add_odd_ones(plan);
  add_memory(plan);
  add_sharing(plan);
  add_flights(plan);
  add_crowds(plan);
  add_pairs(plan, own);
  add_wear(plan, own);
  add_limits(plan);
}
