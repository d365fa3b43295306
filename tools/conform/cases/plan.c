#include "plan.h"

#include <stdlib.h>

const int64_t kit_widths[KIT_WIDTH_COUNT] = {
    1,  2,  3,   4,   5,   6,   7,   8,   9,   15,  16,   17,   31,   32,   33,   63,
    64, 65, 127, 128, 129, 255, 256, 257, 511, 513, 1023, 1024, 1025, 4095, 4096, 4097};

static uint64_t hash_text(uint64_t hash, const char *text) {
  for (; *text; text++) {
    hash = hash * 131 + (unsigned char)*text;
  }
  return hash;
}

void kit_family(kit_plan *plan, const char *family) {
  const uint64_t seed = strcmp(family, "random") == 0 ? plan->seed : 0;
  plan->random = kit_random_start(seed, hash_text(hash_text(plan->dtype, plan->op), family));
  plan->family = family;
  plan->family_start = plan->count;
}

static kit_planned *grow(kit_plan *plan) {
  if (plan->count == plan->capacity) {
    const int64_t capacity = 2 * plan->capacity + 256;
    kit_planned *cases = realloc(plan->cases, (size_t)capacity * sizeof *cases);
    if (!cases) {
      plan->out_of_memory = true;
      return &plan->spare;
    }
    plan->cases = cases;
    plan->capacity = capacity;
  }
  return &plan->cases[plan->count++];
}

kit_case *kit_add(kit_plan *plan, int32_t rank, const int64_t *shape) {
  static const int64_t offsets[] = {0, 0, 0, 0, 1, 1, 2, 3, 5, 8, 17, 64};
  static const int64_t edges[] = {KIT_EDGE_NONE, KIT_EDGE_NONE, KIT_EDGE_NONE,
                                  KIT_EDGE_END,  KIT_EDGE_END,  KIT_EDGE_START};
  static const int64_t moved[] = {KIT_DATA_BITS, KIT_DATA_BITS, KIT_DATA_SPECIAL};
  static const int64_t computed[] = {KIT_DATA_NOISE, KIT_DATA_NOISE, KIT_DATA_SMALL};
  kit_random *random = &plan->random;
  const int64_t number = plan->count - plan->family_start;
  kit_planned *planned = grow(plan);
  *planned = (kit_planned){.family = plan->family, .number = number};
  kit_case *test = &planned->test;
  snprintf(test->op, sizeof test->op, "%s", plan->op);
  test->dtype = plan->dtype;
  test->rank = rank;
  for (int32_t axis = 0; axis < rank; axis++) {
    test->shape[axis] = shape[axis];
  }
  test->data = plan->only_moves ? KIT_PICK(random, moved) : KIT_PICK(random, computed);
  test->seed = kit_below(random, 100000);
  test->edge = KIT_PICK(random, edges);
  test->offset = KIT_PICK(random, offsets);
  test->out_offset = KIT_PICK(random, offsets);
  return test;
}

kit_case *kit_add_any(kit_plan *plan, int32_t rank, int64_t most) {
  kit_random *random = &plan->random;
  int64_t shape[TENON_MAX_RANK] = {0};
  const int64_t first = kit_below(random, rank);
  for (int32_t i = 0; i < rank; i++) {
    /* Leave room for the axes to come, so that a high rank is not all ones. */
    const int64_t room = kit_max(most >> (rank - 1 - i), kit_min(most, 2));
    const int64_t extent =
        kit_between(random, 1, kit_min(room, INT64_C(4) << kit_below(random, 12)));
    shape[(first + i) % rank] = extent;
    most /= extent;
  }
  return kit_add(plan, rank, shape);
}

kit_case *kit_add_tiled(kit_plan *plan, int64_t elements, int32_t rank, const int64_t *shape) {
  kit_case *test = kit_add(plan, rank, shape);
  test->tiles = (elements / kit_span(shape, 0, rank) + 1) | 1;
  return test;
}

void kit_add_common(kit_plan *plan, kit_case *(*add)(kit_plan *plan, int64_t most)) {
  plan->add = add;
  kit_family(plan, "strided");
  for (int i = 0; i < 2 * (KIT_LAYOUTS - 1); i++) {
    kit_case *test = add(plan, 300);
    test->layout = 1 + i / 2;
    test->in_place = 0;
  }
  kit_family(plan, "stream");
  add(plan, 100)->stream = 1;
  add(plan, 20000)->stream = 1;
  kit_family(plan, "threads");
  for (int i = 0; i <= plan->leads; i++) {
    kit_case *test = add(plan, i ? 100000 : 8000);
    test->threads = 2 + i;
    test->stream = 1;
    test->repeats = plan->leads ? 20 : 2;
  }
  kit_family(plan, "devices");
  for (int device = 1; device < plan->device_count; device++) {
    add(plan, 300)->device = device;
  }
  kit_family(plan, "repeated");
  add(plan, 2000)->repeats = plan->thorough ? 1000 : plan->leads ? 300 : 30;
  add(plan, 300)->soak = 1;
  kit_family(plan, "random");
  for (int i = 0; i < (plan->thorough ? 400 : 24); i++) {
    add(plan, i % 8 == 7 ? 20000 : 600);
  }
}

int64_t kit_medium(const kit_plan *plan) {
  return kit_max(70000, 600000 / (int64_t)tenon_dtype_size(plan->dtype));
}

int64_t kit_bulk(const kit_plan *plan) {
  return (INT64_C(68) << 20) / (int64_t)tenon_dtype_size(plan->dtype);
}

bool kit_wants_bulk(const kit_plan *plan) { return plan->leads || plan->thorough; }
bool kit_wants_huge(const kit_plan *plan) { return plan->narrowest && plan->thorough; }
