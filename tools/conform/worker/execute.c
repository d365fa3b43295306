#include "execute.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "../cases/machine.h"
#include "../ops/ops.h"
#include "binding.h"
#include "runtime.h"

#define MIB (INT64_C(1) << 20)

typedef struct place {
  tenon_runtime *runtime;
  tenon_device *device;
  const tenon_op *op;
  tenon_stream *stream;
} place;

/* Where the threads of a case wait for each other, so that their kernels run at the same time. */
typedef struct meeting {
  _Atomic int64_t arrivals;
  _Atomic bool has_failed;
  _Atomic bool is_over; /* one of them has finished */
} meeting;

typedef struct execution {
  meeting *others;
  int64_t meetings;
  const kit_job *job;
  kit_case test;
  kit_call call;
  kit_binding binding;
  place usual, other; /* the second is tuned otherwise, if it is set */
  const place *current;
  kit_run run;
  kit_verdict verdict;
  bool declined;
  char why[1024]; /* of the last status other than TENON_OK */
} execution;

static bool open_place(execution *work, bool other_tuning, place *at) {
  const kit_job *job = work->job;
  kit_verdict *verdict = &work->verdict;
  at->runtime = kit_runtime(&job->target, other_tuning, verdict);
  at->device = at->runtime
                   ? kit_device(at->runtime, &job->target, job->backend, work->test.device, verdict)
                   : NULL;
  if (at->device && (tenon_op_find(at->runtime, work->test.op, &at->op) ||
                     (work->test.stream && tenon_stream_create(at->device, NULL, &at->stream)))) {
    return KIT_FAIL(verdict, "error", "%s", tenon_last_error());
  }
  return at->device != NULL;
}

static tenon_status launch(execution *work, int times) {
  const place *at = work->current;
  kit_binding *binding = &work->binding;
  const tenon_options options = {sizeof options, TENON_CALL_NO_FALLBACK, at->device, at->stream};
  const uint64_t mode = kit_float_mode();
  (binding->bytes > 1024 * MIB ? kit_tick_slow : kit_tick)();
  tenon_status status = TENON_OK;
  for (int i = 0; !status && i < times; i++) {
    status = kit_binding_call(binding, at->op, &options);
  }
  work->declined = status == TENON_UNSUPPORTED;
  snprintf(work->why, sizeof work->why, "%s", status ? tenon_last_error() : "");
  const tenon_status waited =
      at->stream ? tenon_stream_wait(at->stream) : tenon_device_wait(at->device);
  if (waited && !status) {
    snprintf(work->why, sizeof work->why, "%s", tenon_last_error());
  }
  if (kit_float_mode() != mode) {
    kit_record_failure(&work->verdict, "float-mode",
                       "the kernel changed the floating-point mode from %#" PRIx64 " to %#" PRIx64,
                       mode, kit_float_mode());
    kit_set_float_mode(mode);
  }
  return status ? status : waited;
}

static bool judge_decline(execution *work) {
  kit_run *run = &work->run;
  if (!kit_binding_verify(&work->binding, run, KIT_EXPECT_NO_CHANGE)) {
    return false;
  }
  if (run->number == 0) {
    kit_record_outcome(run->verdict, KIT_DECLINED, "%s", work->why);
  }
  return run->verdict->outcome == KIT_DECLINED || run->shifted ||
         KIT_FAIL(run->verdict, "unstable", "the kernel ran the case, and then declined it: %s",
                  work->why);
}

static bool judge_bad_index(execution *work, tenon_status status) {
  const kit_tensor *indices = work->call.bad_tensor;
  if (!kit_binding_verify(&work->binding, &work->run, KIT_EXPECT_ANY_RESULTS)) {
    return false;
  }
  return status == TENON_INVALID_ARGUMENT ||
         KIT_FAIL(&work->verdict, "bad-index",
                  "index number %" PRId64 " is %" PRId64
                  ", which is out of range: expected TENON_INVALID_ARGUMENT, actual %s%s",
                  work->call.bad_position, kit_integer_at(indices, work->call.bad_position),
                  status ? "another error: " : "success", work->why);
}

static bool judge(execution *work, tenon_status status, bool has_bad_index) {
  kit_run *run = &work->run;
  kit_verdict *verdict = run->verdict;
  const uint64_t memory = tenon_device_describe(run->device)->memory_bytes;
  if (work->test.refused) {
    return (status == TENON_INVALID_ARGUMENT ||
            KIT_FAIL(verdict, "error", "a call that breaks a rule was not refused. %s",
                     work->why)) &&
           kit_binding_verify(&work->binding, run, KIT_EXPECT_NO_CHANGE);
  }
  if (work->declined) {
    return judge_decline(work);
  }
  if (verdict->outcome == KIT_DECLINED) {
    return KIT_FAIL(verdict, "unstable", "the kernel declined the case, and then ran it");
  }
  if (has_bad_index) {
    return judge_bad_index(work, status);
  }
  if (status == TENON_OUT_OF_MEMORY &&
      work->binding.bytes > (memory ? kit_min((int64_t)(memory / 8), 1024 * MIB) : 1024 * MIB)) {
    return KIT_SKIP(verdict, "the device has too little memory");
  }
  return status ? KIT_FAIL(verdict, "error", "%s", work->why)
                : kit_binding_verify(&work->binding, run, KIT_EXPECT_RESULTS);
}

static bool launch_again(void *work) { return launch(work, 1) == TENON_OK; }

static void meet(execution *work) {
  const int64_t everyone = ++work->meetings * work->test.threads;
  work->others->arrivals++;
  while (work->others->arrivals < everyone && !work->others->is_over) {
    sched_yield();
  }
}

/* Whatever a kernel remembers of its tensors is stale after this. */
static tenon_status send_decoy(execution *work) {
  const kit_binding *binding = &work->binding;
  tenon_status status = TENON_OK;
  for (int zeros = 1; !status && zeros >= 0; zeros--) {
    for (int64_t i = 0; !status && i < binding->region_count; i++) {
      status = kit_region_fill(&binding->regions[i], &work->run, zeros);
    }
    if (!status && zeros) {
      launch(work, 1);
    }
  }
  return status;
}

static bool has_long_axis(const kit_case *test) {
  int64_t longest = kit_max(test->count, test->width);
  for (int32_t axis = 0; axis < test->rank; axis++) {
    longest = kit_max(longest, test->shape[axis] * (axis ? 1 : kit_max(test->tiles, 1)));
  }
  return longest > KIT_LONG_AXIS;
}

static bool run_once(execution *work, bool has_bad_index, bool soak) {
  kit_binding *binding = &work->binding;
  kit_verdict *verdict = &work->verdict;
  const bool alone = work->test.threads <= 1;
  work->run.device = work->current->device;
  work->run.digest = 0;
  tenon_status status = kit_binding_place(binding, work->current->runtime, &work->run);
  if (!status && work->test.decoy && !has_bad_index) {
    status = send_decoy(work);
  } else if (!status && has_bad_index) {
    /* Or the failure to come would mark the inputs as failed too. */
    status = tenon_device_wait(work->run.device);
  }
  bool right = status == TENON_OK;
  if (status == TENON_OUT_OF_MEMORY && (binding->bytes > MIB || work->test.skip)) {
    kit_record_outcome(verdict, KIT_SKIPPED, "the device has too little memory");
  } else if (status) {
    kit_record_failure(verdict, "error", "placing the tensors: %s", tenon_last_error());
  } else {
    kit_dirty_memory(alone && binding->bytes < MIB / 4);
    meet(work);
    /* Launches back to back, in unlike numbers, let one thread's last overlap another's first. */
    const bool once = alone || kit_call_is_in_place(&work->call) || has_bad_index;
    status = launch(work, once ? 1 : 1 + (int)((work->test.seed + work->run.number) % 4));
    kit_dirty_memory(false);
    right = judge(work, status, has_bad_index) && verdict->outcome != KIT_FAILED;
  }
  const bool wears = right && !status && work->run.number == 0 && !has_bad_index &&
                     !kit_call_is_in_place(&work->call);
  if (wears && work->test.launches) {
    for (int64_t i = 0; !status && i < work->test.launches; i++) {
      status = launch(work, 1);
    }
    right = judge(work, status, false);
  }
  const char *leak = right && soak && !status ? kit_find_leak(launch_again, work, 16, 1024) : NULL;
  if (leak) {
    right = KIT_FAIL(verdict, "leak", "each call of the kernel loses %s", leak);
  }
  kit_binding_release(binding);
  return right;
}

static void note_conditions(execution *work) {
  kit_verdict *verdict = &work->verdict;
  const kit_run *run = &work->run;
  verdict->run = run->number;
  if (verdict->outcome == KIT_FAILED && run->number > 0) {
    const size_t used = strlen(verdict->message);
    const bool other = work->current == &work->other;
    snprintf(verdict->message + used, sizeof verdict->message - used, " (in run %" PRId64 "%s%s%s)",
             run->number + 1, run->shifted ? ", at other offsets" : "",
             other ? ", with TENON_CPU_CACHE_BYTES=" KIT_OTHER_CACHE_BYTES " TENON_NUM_THREADS="
                   : "",
             other ? kit_other_thread_count() : "");
  }
}

static void *run_all(void *argument) {
  execution *work = argument;
  kit_call *call = &work->call;
  kit_run *run = &work->run;
  work->current = &work->usual;
  bool right = true;
  if (call->bad_tensor) {
    /* The runs after it, with the index put right, show that the device has recovered. */
    kit_call_swap_bad_index(call);
    right = run_once(work, true, false) && !call->always_bad;
    kit_call_swap_bad_index(call);
  }
  const bool is_big = work->binding.bytes > 32 * MIB;
  const bool runs_once = call->bad_tensor || work->test.skip || work->binding.bytes > 1024 * MIB ||
                         (is_big && has_long_axis(&work->test));
  const bool shifts = call->sums && !call->may_vary && !is_big && !runs_once;
  const int64_t runs = (runs_once ? 1 : 2) + shifts + work->test.repeats;
  uint64_t digest = 0;
  for (int64_t number = 0; right && !work->others->has_failed && number < runs; number++) {
    run->number = number;
    run->shifted = number == 2 && work->verdict.outcome != KIT_DECLINED;
    work->current = number % 2 && work->other.device ? &work->other : &work->usual;
    run->may_differ = call->may_vary && (run->shifted || work->current == &work->other);
    right = run_once(work, false, work->test.soak && number == 1);
    if (right && number > 0 && run->digest != digest && !work->declined && !run->may_differ) {
      right = KIT_FAIL(&work->verdict, "unstable", "the sums differ from those of the first run");
    }
    digest = number ? digest : run->digest;
  }
  if (!right) {
    work->others->has_failed = true;
  }
  work->others->is_over = true;
  note_conditions(work);
  return NULL;
}

static bool prepare(execution *work) {
  kit_verdict *verdict = &work->verdict;
  kit_tick_slow();
  kit_build_call(&work->call, &work->test);
  if (work->call.state == KIT_MEANINGLESS) {
    kit_record_outcome(verdict, KIT_INVALID, "%s",
                       work->call.why[0] ? work->call.why
                                         : "the fields of the case do not fit together");
    return false;
  }
  work->run = (kit_run){.test = &work->test, .verdict = verdict};
  work->run.buffers = malloc(2 * KIT_CHUNK);
  if (!kit_ready(&work->call) || !kit_binding_plan(&work->binding, &work->call) ||
      !work->run.buffers ||
      !kit_memory_is_free((uint64_t)(work->binding.bytes + work->test.skip * MIB))) {
    return KIT_SKIP(verdict, "the host has too little free memory");
  }
  kit_tick();
  if (!open_place(work, false, &work->usual)) {
    return false;
  }
  const uint64_t limit = tenon_device_describe(work->usual.device)->max_allocation;
  const int64_t largest = work->test.together ? work->binding.bytes + work->test.skip * MIB
                                              : work->binding.largest_bytes;
  if (largest > MIB && limit && (uint64_t)(largest + MIB) > limit) {
    return KIT_SKIP(verdict, "a tensor is larger than the device can allocate");
  }
  verdict->launched = kit_call_launches(&work->call);
  const bool may_use_threads =
      tenon_device_backend(work->usual.device)->device_class == TENON_CLASS_CPU &&
      work->binding.bytes > 2048 && work->test.threads <= 1;
  return !may_use_threads || open_place(work, true, &work->other);
}

void kit_execute(const kit_job *job, kit_verdict *verdict) {
  static execution all[KIT_MAX_THREADS];
  pthread_t threads[KIT_MAX_THREADS];
  const int count = (int)kit_max(job->test.threads, 1);
  meeting others = {0};
  bool ready = true;
  for (int i = 0; i < count; i++) {
    memset(&all[i], 0, sizeof all[i]);
    all[i].job = job;
    all[i].others = &others;
    all[i].test = job->test;
    all[i].test.seed ^= i;
    all[i].test.device += i * job->test.spread;
    ready = ready && prepare(&all[i]);
  }
  int started = 1;
  while (ready && started < count &&
         pthread_create(&threads[started], NULL, run_all, &all[started]) == 0) {
    started++;
  }
  if (ready && started == count) {
    run_all(&all[0]);
  } else if (ready) {
    kit_record_outcome(&all[0].verdict, KIT_SKIPPED, "the host could not start a thread");
  }
  others.is_over = true;
  for (int i = 1; i < started; i++) {
    pthread_join(threads[i], NULL);
  }
  for (int i = 0; i < count; i++) {
    if (i == 0 || verdict->outcome == KIT_PASSED || all[i].verdict.outcome == KIT_FAILED) {
      *verdict = all[i].verdict;
    }
    tenon_stream_release(all[i].usual.stream);
    tenon_stream_release(all[i].other.stream);
    free(all[i].run.buffers);
    kit_call_release(&all[i].call);
  }
}
