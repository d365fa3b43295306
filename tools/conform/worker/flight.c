#include "flight.h"

#include <inttypes.h>
#include <stdlib.h>

#include "../cases/machine.h"
#include "../ops/ops.h"
#include "binding.h"
#include "common/clock.h"
#include "runtime.h"

enum { BALLAST = 4 << 20 };

typedef struct member {
  kit_case test;
  kit_call own, *call; /* in a crowd, an earlier member's */
  kit_binding binding;
  kit_run run;
  tenon_tensor **twins;  /* one for each region, of the same size */
  tenon_tensor **blanks; /* likewise, and full of its guard byte */
  bool declined, repeatable, queued;
} member;

typedef struct flight {
  const kit_case *test;
  kit_verdict *verdict;
  tenon_runtime *runtime;
  tenon_device *device;
  const tenon_op *op;
  tenon_stream *streams[KIT_MAX_THREADS]; /* NULL is the device's own */
  int64_t stream_count;
  tenon_tensor *ballast[2];
  kit_plan others; /* the op's cases, of which the random ones lend their fields */
  member *members;
  int64_t count;
  uint8_t *buffers;
} flight;

static bool succeeds(const flight *all, tenon_status status) {
  return !status || KIT_FAIL(all->verdict, "error", "%s", tenon_last_error());
}

static bool build(member *one) {
  kit_call_release(one->call);
  kit_build_call(one->call, &one->test);
  return kit_ready(one->call);
}

/* In turn: the case itself; other data; other attributes on the same shape; another case; other
 * strides. */
static bool choose_sibling(flight *all, member *one, int64_t number, int64_t round) {
  const kit_case *first = all->test;
  const int64_t seed = first->seed ^ (number + round * all->count) * 7;
  const kit_planned *other = NULL;
  for (int64_t i = 0, left = number; number % 3 != 1 && number && i < all->others.count; i++) {
    const kit_planned *planned = &all->others.cases[i];
    const bool fits = number % 3 == 0 || planned->test.rank == first->rank;
    if (fits && strcmp(planned->family, "random") == 0 && left > 0) {
      other = planned;
      left -= 3;
    }
  }
  for (int attempt = other ? number % 3 == 0 : 2; attempt < 3; attempt++) {
    one->test = attempt < 2 ? other->test : *first;
    if (attempt == 0) {
      memcpy(one->test.shape, first->shape, sizeof first->shape);
    }
    one->test.seed = seed;
    one->test.derived = first->derived;
    one->test.bad = number ? KIT_BAD_NONE : first->bad;
    if (number % 6 == 4 && one->test.tiles <= 1 && !one->test.in_place) {
      one->test.layout = first->layout ? KIT_LAYOUT_DENSE : KIT_LAYOUT_SHUFFLED;
    }
    if (build(one)) {
      return true;
    }
  }
  return false;
}

static bool prepare(flight *all, int64_t number, int64_t round) {
  member *one = &all->members[number];
  const member *model = &all->members[number % all->test->flight];
  one->call = &all->members[number % all->test->flight].own;
  if (model != one) {
    one->test = model->test;
  } else if (!choose_sibling(all, one, number, round) || one->test.refused ||
             one->call->always_bad) {
    kit_record_outcome(all->verdict, one->call->state == KIT_NO_MEMORY ? KIT_SKIPPED : KIT_INVALID,
                       "%s", one->call->why[0] ? one->call->why : "the case cannot be built");
    return false;
  }
  kit_call_swap_bad_index(one->call);
  one->run = (kit_run){&one->test, all->device, .buffers = all->buffers, .verdict = all->verdict};
  one->repeatable = !one->call->bad_tensor && !kit_call_is_in_place(one->call);
  const bool planned = kit_binding_plan(&one->binding, one->call);
  one->twins = kit_call_allocate(one->call, 2 * one->binding.region_count, sizeof(tenon_tensor *));
  if (!planned || !one->twins) {
    return KIT_SKIP(all->verdict, "the host has too little free memory");
  }
  one->blanks = one->twins + one->binding.region_count;
  return succeeds(all, kit_binding_place(&one->binding, all->runtime, &one->run)) &&
         succeeds(all, kit_binding_renew(&one->binding));
}

/* Moves each region's contents to its twin, and leaves its guard byte everywhere. */
static bool withhold(flight *all, member *one) {
  tenon_status status = TENON_OK;
  for (int64_t i = 0; !status && i < one->binding.region_count; i++) {
    const kit_region *region = &one->binding.regions[i];
    const size_t bytes = tenon_tensor_bytes(region->base);
    if (bytes <= KIT_CHUNK) {
      memset(all->buffers, region->guard, bytes);
      status = tenon_tensor_create(all->device, tenon_tensor_dtype(region->base), 1,
                                   &region->length, &one->twins[i]);
      status = status ? status : tenon_tensor_copy(one->twins[i], region->base);
      status = status ? status
                      : tenon_tensor_create(all->device, tenon_tensor_dtype(region->base), 1,
                                            &region->length, &one->blanks[i]);
      status = status ? status : tenon_tensor_write(one->blanks[i], all->buffers, bytes);
      status = status ? status : tenon_tensor_copy(region->base, one->blanks[i]);
    }
  }
  return succeeds(all, status);
}

static bool copy_twins(flight *all, member *one, bool aside) {
  tenon_status status = TENON_OK;
  for (int64_t i = 0; !status && i < one->binding.region_count; i++) {
    kit_region *region = &one->binding.regions[i];
    tenon_tensor *twin = one->twins[i];
    if (twin && !aside) {
      status = tenon_tensor_copy(region->base, twin);
    } else if (twin) {
      status = tenon_tensor_copy(twin, region->base);
      /* On the device's own stream, which an event must hold back until the kernel has read it. */
      status = status || region->pieces->result ? status
                                                : tenon_tensor_copy(region->base, one->blanks[i]);
      one->twins[i] = region->base;
      region->base = twin;
      region->address = NULL;
    }
  }
  return succeeds(all, status);
}

static tenon_status launch(flight *all, int64_t number, bool is_first) {
  member *one = &all->members[number];
  const tenon_options options = {sizeof options, TENON_CALL_NO_FALLBACK, all->device,
                                 all->streams[number % all->stream_count]};
  kit_tick();
  kit_dirty_memory(is_first);
  tenon_status status = kit_binding_call(&one->binding, all->op, &options);
  one->declined = status == TENON_UNSUPPORTED;
  if (is_first && !status) {
    one->queued = true;
    status = kit_binding_renew(&one->binding);
    kit_scribble();
  }
  kit_dirty_memory(false);
  return one->declined ? TENON_OK : status;
}

/* The first stream has had a bad index, with good work behind it. */
static bool judge_bad_index(flight *all, tenon_status status) {
  for (int64_t i = 1; i < all->stream_count; i++) {
    if (tenon_stream_wait(all->streams[i])) {
      return KIT_FAIL(all->verdict, "bad-index", "a bad index on one stream failed another: %s",
                      tenon_last_error());
    }
  }
  const tenon_status waited = tenon_device_wait(all->device);
  status = status ? status : waited;
  member *bad = all->members;
  if (status != TENON_INVALID_ARGUMENT) {
    return bad->declined ||
           KIT_FAIL(all->verdict, "bad-index",
                    "an index is out of range, and good calls follow: expected "
                    "TENON_INVALID_ARGUMENT, actual %s%s",
                    status ? "another error: " : "success", status ? tenon_last_error() : "");
  }
  tenon_tensor *result = NULL;
  for (int64_t i = 0; i < bad->binding.region_count; i++) {
    result = bad->binding.regions[i].pieces->result ? bad->binding.regions[i].base : result;
  }
  return !result || !bad->queued || bad->test.derived || tenon_tensor_bytes(result) > KIT_CHUNK ||
         tenon_tensor_read(result, all->buffers, tenon_tensor_bytes(result)) ||
         KIT_FAIL(all->verdict, "first-failure",
                  "the output of a call with a bad index reads as good, so first_failure named "
                  "later work");
}

static bool verify(flight *all, int64_t number) {
  member *one = &all->members[number];
  kit_verdict *verdict = all->verdict;
  if (kit_binding_verify(&one->binding, &one->run,
                         one->declined ? KIT_EXPECT_NO_CHANGE : KIT_EXPECT_RESULTS)) {
    verdict->launched |= !one->declined && kit_call_launches(one->call);
    return true;
  }
  const size_t used = strlen(verdict->message);
  one->test.flight = one->test.crowd = one->test.streams = one->test.launches = 0;
  snprintf(verdict->message + used, sizeof verdict->message - used,
           " (in call %" PRId64 " of %" PRId64 " that were queued together: %.600s)", number + 1,
           all->count, kit_case_format(&one->test).text);
  return false;
}

/* A download straight behind the kernel. */
static bool read_at_once(member *one) {
  const int64_t count = one->binding.region_count;
  if (count == 0 || one->declined) {
    return true;
  }
  kit_region last = one->binding.regions[count - 1];
  last.address = NULL;
  return kit_region_verify(&last, &one->run, KIT_EXPECT_RESULTS);
}

static bool queue_backlog(flight *all) {
  const int64_t copies =
      3 + kit_min(all->count / 4 + all->test->crowd + all->test->launches / 100, 48);
  bool right = true;
  for (int64_t i = 0; right && all->ballast[1] && i < copies; i++) {
    right = succeeds(all, tenon_tensor_copy(all->ballast[1], all->ballast[0]));
  }
  return right;
}

static bool fly_once(flight *all, int64_t round) {
  const bool has_bad_index = all->test->bad != KIT_BAD_NONE;
  bool right = true;
  for (int64_t i = 0; right && i < all->count; i++) {
    right = prepare(all, i, round) && withhold(all, &all->members[i]);
  }
  right = right && succeeds(all, tenon_device_wait(all->device)) && queue_backlog(all);
  for (int64_t i = 0; right && i < all->count; i++) {
    right = copy_twins(all, &all->members[i], false);
  }
  tenon_status status = TENON_OK;
  for (int64_t i = 0; right && !status && i < all->count; i++) {
    status = launch(all, i, true);
  }
  /* The first is never repeated, so it shows whether all these overwrote its parameters. */
  for (int64_t i = 0; right && !status && i < all->test->launches; i++) {
    const int64_t number = all->count > 1 ? 1 + i % (all->count - 1) : 0;
    status = all->members[number].repeatable ? launch(all, number, false) : TENON_OK;
  }
  if (right && has_bad_index) {
    all->verdict->launched = !all->members->declined;
    return judge_bad_index(all, status);
  }
  right = right && succeeds(all, status) &&
          ((all->test->seed + round) % 3 || read_at_once(&all->members[all->count - 1]));
  for (int64_t i = all->count - 1; right && i >= 0; i--) {
    right = copy_twins(all, &all->members[i], true);
  }
  right = right && succeeds(all, tenon_device_wait(all->device));
  for (int64_t i = 0; right && i < all->count; i++) {
    right = verify(all, i);
  }
  return right;
}

static void release_members(flight *all) {
  tenon_device_wait(all->device);
  for (member *one = all->members; one < all->members + all->count; one++) {
    for (int64_t i = 0; one->twins && i < 2 * one->binding.region_count; i++) {
      tenon_tensor_release(one->twins[i]);
    }
    kit_binding_release(&one->binding);
  }
  for (member *one = all->members; one < all->members + all->count; one++) {
    kit_call_release(&one->own);
    memset(one, 0, sizeof *one);
  }
}

/* The bytes that the device copies in about two milliseconds, up to `most`. */
static int64_t weigh_ballast(flight *all, int64_t most) {
  static const tenon_device *weighed;
  static int64_t bytes;
  if (weighed == all->device) {
    return kit_min(bytes, most);
  }
  weighed = all->device;
  const int64_t probe = kit_min(most, 256 << 10);
  tenon_tensor *pair[2] = {0};
  double least = 1e9;
  bool works = !tenon_tensor_create(all->device, TENON_UINT8, 1, &probe, &pair[0]) &&
               !tenon_tensor_create(all->device, TENON_UINT8, 1, &probe, &pair[1]);
  for (int i = 0; works && i < 8; i++) {
    const double start = tn_seconds();
    works = !tenon_tensor_copy(pair[1], pair[0]) && !tenon_device_wait(all->device);
    const double seconds = tn_seconds() - start;
    least = seconds < least ? seconds : least;
  }
  tenon_tensor_release(pair[0]);
  tenon_tensor_release(pair[1]);
  bytes = least < 0.001 ? most : kit_max((int64_t)((double)probe * 0.002 / least), 4096);
  return kit_min(bytes, most);
}

static bool open_flight(flight *all, const kit_job *job) {
  const kit_case *test = all->test;
  tenon_status status = tenon_op_find(all->runtime, test->op, &all->op);
  all->stream_count = kit_max(test->streams, 1);
  for (int64_t i = test->stream ? 0 : 1; !status && i < all->stream_count; i++) {
    status = tenon_stream_create(all->device, NULL, &all->streams[i]);
  }
  const tenon_device_info *info = tenon_device_describe(all->device);
  int64_t bytes =
      info->memory_bytes ? kit_min(BALLAST, (int64_t)(info->memory_bytes / 16)) : BALLAST;
  bytes = info->max_allocation && info->max_allocation < (uint64_t)bytes
              ? (int64_t)info->max_allocation
              : bytes;
  bytes = weigh_ballast(all, bytes);
  for (int i = 0; !status && strcmp(job->backend, "cpu") != 0 && i < 2; i++) {
    status = tenon_tensor_create(all->device, TENON_UINT8, 1, &bytes, &all->ballast[i]);
  }
  if (!test->against_cpu) {
    all->others = (kit_plan){test->op, test->dtype, (uint64_t)test->seed, .device_count = 1,
                             .only_own = true};
    kit_make_plan(&all->others);
  }
  return succeeds(all, status);
}

void kit_fly(const kit_job *job, kit_verdict *verdict) {
  const kit_case *test = &job->test;
  flight all = {test, verdict, kit_runtime(&job->target, false, verdict)};
  all.device = all.runtime
                   ? kit_device(all.runtime, &job->target, job->backend, test->device, verdict)
                   : NULL;
  all.count = test->flight * (1 + (test->bad ? 0 : test->crowd));
  all.members = calloc((size_t)all.count, sizeof *all.members);
  all.buffers = malloc(2 * KIT_CHUNK);
  bool right = all.device && ((all.members && all.buffers) ||
                              KIT_SKIP(verdict, "the host has too little free memory"));
  right = right && open_flight(&all, job);
  /* A later round has other data, most likely at the same addresses. */
  for (int64_t round = 0; right && round <= test->repeats; round++) {
    verdict->run = round;
    right = fly_once(&all, round);
    release_members(&all);
  }
  for (int i = 0; i < KIT_MAX_THREADS; i++) {
    tenon_stream_release(all.streams[i]);
  }
  tenon_tensor_release(all.ballast[0]);
  tenon_tensor_release(all.ballast[1]);
  free(all.others.cases);
  free(all.members);
  free(all.buffers);
}
