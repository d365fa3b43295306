/* Failures of queued work, and the loss of a device. */
#include <inttypes.h>
#include <string.h>
#include <tenon/ext_fault.h>
#include <tenon/ops.h>

#include "backlog.h"

typedef struct index_call {
  tenon_view indices, data, result;
  tenon_arg in[5], out;
} index_call;

/* embedding or cummax_grad on one element. Gives the first of the two that takes it, or NULL. */
static const tenon_kernel *choose_index_kernel(kit_queue *queue, index_call *call) {
  static const int64_t ones[] = {1, 1};
  for (int embeds = 1; embeds >= 0; embeds--) {
    const tenon_kernel *kernel = &queue->device->session->index_kernels[embeds];
    call->indices = (tenon_view){sizeof(tenon_view), TENON_INT64, 1, 0, 1, ones, ones};
    call->data = call->result =
        (tenon_view){sizeof(tenon_view), TENON_FLOAT32, 1 + embeds, 0, 1, ones, ones};
    const tenon_arg indices = {TENON_KIND_TENSOR, .as.tensor = &call->indices};
    const tenon_arg data = {TENON_KIND_TENSOR, .as.tensor = &call->data};
    const tenon_arg lookup[5] = {indices, data, {TENON_KIND_INT, .as.integer = -1}};
    const tenon_arg scatter[5] = {
        data, indices, data, {TENON_KIND_INT}, {TENON_KIND_DTYPE, .as.dtype = TENON_INT64}};
    memcpy(call->in, embeds ? lookup : scatter, sizeof call->in);
    call->out = (tenon_arg){TENON_KIND_TENSOR, .as.tensor = &call->result};
    tenon_status status = kernel->run ? TENON_OK : TENON_UNSUPPORTED;
    if (!status && kernel->supports) {
      int64_t extents[TENON_MAX_RANK] = {1, 1};
      const tenon_output_shape shape = {sizeof shape, TENON_FLOAT32, 1 + embeds, .shape = extents};
      const tenon_output_shape *const shapes[] = {&shape};
      kit_frame frame;
      kit_enter(&frame, queue)->user_data = kernel->user_data;
      if (TENON_HAS(tenon_context, &frame.context, output_shapes)) {
        frame.context.output_shapes = shapes;
      }
      status = kit_leave_unchecked(&frame, "supports", kernel->supports(&frame.context, call->in));
    }
    if (!status && !(kernel->flags & TENON_KERNEL_WAITS)) {
      return kernel;
    }
  }
  return NULL;
}

bool kit_try_supports(kit_queue *queue) {
  index_call call;
  choose_index_kernel(queue, &call);
  return queue->verdict->outcome == KIT_PASSED;
}

/* False if there is no such kernel, or it finds the index at once. */
static bool queue_bad_index(kit_queue *queue) {
  static const int64_t bad = 7;
  index_call call;
  const tenon_kernel *kernel = choose_index_kernel(queue, &call);
  if (!kernel || !kit_allocate(queue, 8, &call.indices.memory) ||
      !kit_allocate(queue, 8, &call.data.memory) || !kit_allocate(queue, 8, &call.result.memory) ||
      !kit_copy_in(queue, call.indices.memory, &bad, 8) ||
      !kit_copy_in(queue, call.data.memory, &bad, 8)) {
    return false;
  }
  kit_frame frame;
  kit_enter_work(&frame, queue)->user_data = kernel->user_data;
  queue->in_kernel = true;
  const tenon_status status = kernel->run(&frame.context, call.in, &call.out);
  queue->in_kernel = false;
  return kit_leave_unchecked(&frame, "a kernel", status) == TENON_OK;
}

/* Uses a kernel if asked to, or if there is no other way. The queue's latest work is then the one
 * that fails. False if the check cannot go on. */
static bool queue_failure(kit_queue *queue, bool by_kernel) {
  kit_frame frame;
  const tenon_fault_extension *fault =
      kit_host_services.get_extension(kit_enter(&frame, queue), TENON_FAULT_EXTENSION);
  kit_leave(&frame, "get_extension", TENON_OK);
  if ((by_kernel || !fault) && queue_bad_index(queue)) {
    return true;
  }
  return fault ? kit_leave(&frame, "queue_failure",
                           fault->queue_failure(kit_enter_work(&frame, queue)))
               : KIT_SKIP(queue->verdict,
                          "the kit cannot make queued work fail; offer " TENON_FAULT_EXTENSION);
}

static tenon_status wait_unchecked(kit_queue *queue, kit_frame *frame) {
  return kit_leave_unchecked(frame, "wait_stream",
                             queue->driver->wait_stream(kit_enter(frame, queue)));
}

static bool is_reported_once(kit_queue *queue) {
  kit_frame frame;
  const tenon_status status = wait_unchecked(queue, &frame);
  if (status == TENON_OK || status == TENON_DEVICE_LOST) {
    return KIT_FAIL(queue->verdict, "sticky-error", "queued work failed, but wait_stream gave %s",
                    status ? "TENON_DEVICE_LOST, which is for a device that never works again"
                           : "TENON_OK");
  }
  if (!frame.message[0]) {
    kit_warn(queue->verdict, "wait_stream fails with no message; tenon_fail writes one");
  }
  return !wait_unchecked(queue, &frame) ||
         KIT_FAIL(queue->verdict, "sticky-error", "wait_stream reported one failure twice: %s",
                  frame.message);
}

/* An event behind a failure completes, and says nothing of it. */
static bool pass_event(kit_queue *queue, kit_queue *other, bool polls) {
  void *event = NULL;
  const bool right =
      kit_record(queue, &event) && kit_queue_wait(other, event) &&
      (polls && queue->driver->query_event ? kit_poll(queue, event, 0) : kit_await(queue, event));
  kit_destroy_event(queue, &event);
  return right;
}

/* The wait that reports a failure returns only once the work behind it has run or is dropped. */
static bool try_late_work(kit_queue *queue, const kit_stage *set) {
  if (!kit_queue_backlog(queue, set, set->size) ||
      !kit_copy_out(queue, set->seen, set->memory, KIT_SHORT)) {
    return false;
  }
  kit_frame frame;
  const tenon_status status = wait_unchecked(queue, &frame);
  memcpy(set->seen, set->stale + KIT_SHORT, KIT_SHORT);
  return (status || KIT_FAIL(queue->verdict, "sticky-error",
                             "queued work failed, but wait_stream gave TENON_OK")) &&
         kit_round_trip(queue, "sticky-error", "wait_stream reported a failure", 1000) &&
         kit_same_bytes(
             queue, "sticky-error",
             "wait_stream reported a failure, in the buffer of a copy that then still ran",
             set->stale + KIT_SHORT, set->seen, KIT_SHORT);
}

enum { PLAIN, MORE_WORK, EVENT, POLLED_EVENT, TWO_FAILURES, LATE_WORK, VARIANTS };

static bool try_failure(kit_queue *queue, kit_queue *other, int variant, bool by_kernel) {
  kit_stage set;
  if (!kit_set_stage(queue, &set) ||
      (variant != LATE_WORK && !kit_queue_backlog(queue, &set, KIT_SHORT)) ||
      !queue_failure(queue, by_kernel)) {
    return false;
  }
  if (variant == LATE_WORK) {
    return try_late_work(queue, &set);
  }
  const bool has_event =
      (variant == EVENT || variant == POLLED_EVENT) && queue->driver->record_event;
  /* Good work after the failure must not wipe it out. */
  return (variant != TWO_FAILURES || queue_failure(queue, !by_kernel)) &&
         (!has_event || pass_event(queue, other, variant == POLLED_EVENT)) &&
         (variant == PLAIN ||
          (kit_flush(queue) && kit_copy_in(queue, set.spare, set.fresh, KIT_SHORT) &&
           kit_flush(queue) &&
           kit_round_trip(other, "sticky-error", "a failure on another stream", 1000))) &&
         is_reported_once(queue) &&
         kit_round_trip(queue, "sticky-error", "wait_stream reported a failure", 1000);
}

static bool check_sticky_errors(kit_queue *queue) {
  if (!queue->has_stream) {
    return KIT_SKIP(queue->verdict, "the driver has no streams");
  }
  kit_queue other;
  bool right = kit_queue_open(&other, queue->device);
  for (int round = 0; right && round < 2 * VARIANTS; round++) {
    kit_queue_free(queue);
    right = try_failure(queue, &other, round % VARIANTS, round >= VARIANTS);
  }
  /* Two streams keep a failure each, and failing wears nothing out. */
  for (int round = 0; right && round < 100 * kit_rounds(queue); round++) {
    kit_queue_free(queue);
    kit_queue_free(&other);
    right = queue_failure(queue, round % 2) && queue_failure(&other, round % 2) &&
            kit_flush(&other) && is_reported_once(queue) && is_reported_once(&other);
  }
  kit_queue_close(&other);
  return right;
}

void kit_check_sticky_errors(const kit_subject *subject) {
  kit_with_queue(subject, check_sticky_errors);
}

static uint64_t first_failure(kit_queue *queue) {
  kit_frame frame;
  const uint64_t work = queue->driver->first_failure(kit_enter(&frame, queue));
  kit_leave(&frame, "first_failure", TENON_OK);
  return work;
}

/* 1 stands for any failure. */
static bool names(kit_queue *queue, uint64_t actual, uint64_t expected, const char *when) {
  return actual == expected || (expected && actual == 1) ||
         KIT_FAIL(queue->verdict, "first-failure",
                  "%s, first_failure: expected %" PRIu64 ", actual %" PRIu64, when, expected,
                  actual);
}

enum { AFTER_WAIT, AFTER_EVENT, AFTER_ANOTHER, AFTER_TWO_WAITS, MOMENTS };

static bool try_numbers(kit_queue *queue, kit_queue *other, int moment, bool by_kernel) {
  kit_stage set;
  if (!kit_queue_download(queue, &set) ||
      !names(queue, first_failure(queue), 0, "before any failure") ||
      !queue_failure(queue, by_kernel)) {
    return false;
  }
  const uint64_t failed = queue->work;
  const bool early = moment == AFTER_EVENT && queue->driver->record_event;
  bool right = kit_copy_in(queue, set.spare, set.fresh, KIT_SHORT) &&
               (moment != AFTER_TWO_WAITS || is_reported_once(queue)) &&
               (moment < AFTER_ANOTHER || queue_failure(queue, !by_kernel));
  const uint64_t second = moment < AFTER_ANOTHER ? 0 : queue->work;
  right = right && (early ? pass_event(queue, other, by_kernel) : is_reported_once(queue)) &&
          names(other, first_failure(other), 0, "on a stream beside the one that failed");
  const uint64_t given = right ? first_failure(queue) : 0;
  right = right &&
          names(queue, given, failed,
                early ? "after an event behind the failure" : "after wait_stream") &&
          (given == 1 ||
           kit_has_arrived(queue, &set, "first-failure", "first_failure vouched for a copy"));
  const uint64_t again = right ? first_failure(queue) : 0;
  return right && (!again || names(queue, again, second, "asked a second time")) &&
         (!early || is_reported_once(queue)) &&
         names(queue, first_failure(queue), 0, "once it had given the failure");
}

static bool ask_at_once(kit_queue *queue, void *event) {
  (void)event;
  return names(queue, first_failure(queue), 0, "behind good work");
}

static bool check_first_failure(kit_queue *queue) {
  if (!queue->driver->first_failure) {
    return KIT_SKIP(queue->verdict, "the driver has no first_failure slot");
  }
  kit_queue other;
  bool right = kit_queue_open(&other, queue->device);
  for (int round = 0; right && round < 2 * MOMENTS; round++) {
    kit_queue_free(queue);
    /* Numbers only rise, and need not fit in 16 or 32 bits. */
    queue->work += round == 3 ? 1 << 16 : round == 6 ? UINT64_C(1) << 32 : (uint64_t)round;
    right = try_numbers(queue, &other, round % MOMENTS, round >= MOMENTS);
  }
  kit_queue_close(&other);
  return right && kit_never_waits(queue, "first_failure", false, ask_at_once);
}

void kit_check_first_failure(const kit_subject *subject) {
  kit_with_queue(subject, check_first_failure);
}

/* The calls fail as they please here, so they write to a verdict that nobody reads. */
static void lose_device(kit_queue *queue, kit_verdict *verdict) {
  kit_stage set;
  void *event = NULL;
  if (!kit_set_stage(queue, &set)) {
    kit_record_outcome(verdict, KIT_SKIPPED, "the device failed before the check began");
    return;
  }
  for (int i = 0; !queue->device->is_lost && i < 200; i++) {
    kit_destroy_event(queue, &event);
    /* The setting may count launches, and this is the one kind that any driver can offer. */
    if (i % 4 == 2) {
      queue_failure(queue, false);
    }
    if (kit_copy_in(queue, set.memory, set.fresh, set.size) &&
        kit_copy_out(queue, set.seen, set.memory, set.size) && queue->driver->record_event) {
      kit_record(queue, &event);
    }
    if (i % 4 == 3 && !queue->device->is_lost) {
      kit_wait(queue);
    }
  }
  const bool is_lost = queue->device->is_lost;
  memcpy(set.seen, set.stale, set.size);
  if (event) {
    kit_await(queue, event);
  }
  kit_wait(queue);
  kit_destroy_event(queue, &event);
  if (!is_lost) {
    kit_record_failure(verdict, "lost", "under %s, no call gave TENON_DEVICE_LOST",
                       queue->device->session->subject->lose);
  } else if (memcmp(set.seen, set.stale, set.size) != 0) {
    kit_record_failure(verdict, "lost", "queued work wrote host memory after TENON_DEVICE_LOST");
  }
}

void kit_check_lost(const kit_subject *subject) {
  if (!subject->lose[0]) {
    kit_record_outcome(subject->verdict, KIT_SKIPPED,
                       "no --lose names a setting that loses the device");
    return;
  }
  kit_verdict unread = {0};
  kit_subject losing = *subject;
  losing.loses = true;
  losing.verdict = &unread;
  kit_fixture fixture;
  if (kit_fixture_open(&fixture, &losing)) {
    lose_device(&fixture.queue, subject->verdict);
  } else {
    *subject->verdict = unread;
  }
  kit_fixture_close(&fixture);
}
