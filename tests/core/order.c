/* What waits for what, and what a failure spoils. A gate holds a queue until the test opens it, so
 * a call that blocks when it should not runs into the suite's time limit. */
#include "harness.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "plugins/xpu_stub/extension.h"
#include "tests/sanitized.h"

SUITE(order);

#define XPU "TENON_BACKEND", "xpu_stub"
#define START_REDUCED(driver, ...)                                                                 \
  setenv("REDUCED", driver, 1);                                                                    \
  START("TENON_PLUGIN_PATH", plugin_folder("reduced"), __VA_ARGS__)

static const char *const with_events[] = {"1.1", "1.0", "serial", "serial 1.0"};
static const char *const every_driver[] = {"1.1", "1.0", "no_events", "serial_no_events"};
#define FOR_EACH(driver, list)                                                                     \
  for (const char *const *(driver) = (list); (driver) < (list) + sizeof(list) / sizeof *(list);    \
       (driver)++)

static const xpu_stub_extension *sdk(void) {
  return tenon_device_extension(device(NULL), XPU_STUB_EXTENSION);
}

typedef struct gated {
  tenon_stream *stream;
  xpu_queue *queue;
} gated;

static sem_t gate;

static xpu_result wait_at_gate(xpu_device *unused, const void *parameters) {
  (void)unused, (void)parameters;
  sem_wait(&gate);
  return XPU_SUCCESS;
}

static void close_gate(gated at) {
  cr_assert_eq(sdk()->launch(at.queue, wait_at_gate, NULL, 0), XPU_SUCCESS);
}

static gated new_gated(void) {
  gated made;
  sem_init(&gate, 0, 0);
  cr_assert_eq(sdk()->queue_create(sdk()->device, &made.queue), XPU_SUCCESS);
  OK(tenon_stream_create(device(NULL), made.queue, &made.stream));
  return made;
}

static void release_gated(gated at) {
  tenon_stream_release(at.stream);
  sdk()->queue_destroy(at.queue);
}

static tenon_stream *new_stream(void) {
  tenon_stream *stream = NULL;
  OK(tenon_stream_create(device(NULL), NULL, &stream));
  return stream;
}

static tenon_tensor *filled(int value, tenon_stream *stream) {
  tenon_tensor **out = fresh();
  OK(tenon_full(runtime, SHAPE(2), tenon_scalar_int(value), TENON_FLOAT32, out, IN(stream)));
  return *out;
}

static tenon_tensor *copied(tenon_tensor *x, tenon_stream *stream) {
  tenon_tensor **out = fresh();
  OK(tenon_flatten(runtime, x, 0, 0, out, IN(stream)));
  return *out;
}

static tenon_tensor *result_of(const char *name, tenon_tensor *x, tenon_stream *stream) {
  const tenon_op *op;
  tenon_value out = {TENON_KIND_NONE};
  OK(tenon_op_find(runtime, name, &op));
  OK(tenon_call(op, &(tenon_value){TENON_KIND_TENSOR, .as.tensor = x}, 1, &out, 1, IN(stream)));
  return *fresh() = out.as.tensor;
}

#define UNREADABLE(tensor, status)                                                                 \
  FAILS(tenon_tensor_read(tensor, (float[2]){0}, sizeof(float[2])), status, "LAUNCH_FAILED")

/* Over the first block that the simulated device gave out, which the test keeps alive. */
static tenon_tensor *wrapped(uint64_t offset, int64_t count, void (*release)(void *), void *data) {
  const tenon_buffer buffer = {
      sizeof buffer, 0,       TENON_FLOAT32, 1, &count, NULL, (void *)(uintptr_t)XPU_FIRST_ADDRESS,
      offset,        release, data};
  tenon_tensor *wrap = NULL;
  OK(tenon_tensor_wrap(device(NULL), &buffer, &wrap));
  return wrap;
}

typedef struct column_job {
  tenon_tensor *column;
  int lost;
} column_job;

static void *write_column(void *argument) {
  column_job *job = argument;
  for (int round = 0; round < 5000; round++) {
    float values[4] = {(float)round, (float)round, (float)round, (float)round};
    const int failed = tenon_tensor_write(job->column, values, sizeof values) ||
                       tenon_tensor_read(job->column, values, sizeof values);
    job->lost += failed || values[0] != (float)round || values[3] != (float)round;
  }
  return NULL;
}

Test(order, threads_that_write_different_columns_lose_nothing) {
  START(XPU);
  tenon_tensor *matrix = counting("xpu_stub", SHAPE(4, 3));
  column_job jobs[2] = {{view_of(matrix, 0, SHAPE(4), INTS(3).items)},
                        {view_of(matrix, 11, SHAPE(4), INTS(-3).items)}};
  pthread_t other;
  pthread_create(&other, NULL, write_column, &jobs[1]);
  write_column(&jobs[0]);
  pthread_join(other, NULL);
  cr_assert_eq(jobs[0].lost + jobs[1].lost, 0);
  HOLDS(view_of(matrix, 1, SHAPE(4), INTS(3).items), float, 2, 5, 8, 11);
}

Test(order, a_write_through_a_view_copies_its_elements_and_no_others) {
  START(XPU);
  tenon_tensor *block = counting("xpu_stub", SHAPE(2, 2, 3));
  const uint64_t before = sdk()->system_counters(sdk()->system).steps[XPU_STEP_COPY];
  OK(tenon_tensor_write(view_of(block, 2, SHAPE(2, 2, 2), INTS(-1, 6, 3).items),
                        (float[]){-1, -2, -3, -4, -5, -6, -7, -8}, 32));
  cr_assert_eq(sdk()->system_counters(sdk()->system).steps[XPU_STEP_COPY] - before, 4,
               "one for each run");
  HOLDS(block, float, 1, -5, -1, 4, -6, -2, 7, -7, -3, 10, -8, -4);
}

Test(order, a_write_of_many_runs_keeps_few_of_them_in_flight) {
#ifdef SANITIZED
  cr_skip_test("the sanitizers hold on to freed memory");
#endif
  enum { RUNS = 400000 };
  START(XPU, "XPU_STUB_BATCH", "1");
  static uint8_t values[RUNS];
  values[RUNS - 1] = 7; /* with an initialiser, clang-tidy never ends */
  tenon_tensor **pairs = fresh();
  OK(tenon_full(runtime, SHAPE(RUNS, 2), tenon_scalar_int(1), TENON_UINT8, pairs, NULL));
  struct rusage before, after;
  getrusage(RUSAGE_SELF, &before);
  OK(tenon_tensor_write(view_of(*pairs, 0, SHAPE(RUNS), INTS(2).items), values, RUNS));
  HOLDS(view_of(*pairs, 2 * RUNS - 3, SHAPE(3), NULL), uint8_t, 1, 7, 1);
  getrusage(RUSAGE_SELF, &after);
  cr_assert_lt(after.ru_maxrss - before.ru_maxrss, 12 << 10, "KiB; a queued copy takes 100 bytes");
}

Test(order, wraps_of_one_buffer_are_one_memory) {
  FOR_EACH(driver, every_driver) {
    START_REDUCED(*driver, XPU, "XPU_STUB_DELAY", "3000");
    tenon_stream *writer = new_stream(), *reader = new_stream();
    counting("xpu_stub", SHAPE(4));
    tenon_tensor **whole = fresh(), **early = fresh(), **late = fresh();
    *whole = wrapped(0, 4, NULL, NULL);
    *early = wrapped(0, 2, NULL, NULL);
    OK(tenon_device_wait(device(NULL)));
    for (int value = 1; value <= 5; value++) {
      OK(tenon_full(runtime, SHAPE(4), tenon_scalar_int(value), TENON_FLOAT32, whole, IN(writer)));
    }
    *late = wrapped(8, 2, NULL, NULL);
    HOLDS(copied(*late, reader), float, 5, 5);
    HOLDS(copied(*early, reader), float, 5, 5);
    tenon_stream_release(writer);
    tenon_stream_release(reader);
  }
}

Test(order, a_failure_spares_the_streams_that_did_not_read_its_results) {
  FOR_EACH(driver, every_driver) {
    START_REDUCED(*driver, XPU, "XPU_STUB_DELAY", "2000");
    tenon_stream *a = new_stream(), *b = new_stream(), *c = new_stream();
    tenon_tensor *input = filled(1, b);
    tenon_tensor *spoilt = result_of("spoil", input, a);
    tenon_tensor *handed = copied(filled(2, b), c);
    OK(tenon_stream_wait(c));
    FAILS(tenon_stream_wait(a), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
    OK(tenon_stream_wait(b));
    HOLDS(handed, float, 2, 2);
    HOLDS(input, float, 1, 1);
    UNREADABLE(spoilt, TENON_DEVICE_ERROR);
    tenon_stream_release(a);
    tenon_stream_release(b);
    tenon_stream_release(c);
  }
}

Test(order, a_bad_index_spares_the_table_that_was_just_uploaded) {
  FOR_EACH(driver, every_driver) {
    START_REDUCED(*driver, XPU);
    tenon_tensor *table = counting("xpu_stub", SHAPE(2));
    tenon_tensor *rows = result_of("bad_index", table, NULL);
    FAILS(tenon_device_wait(device(NULL)), TENON_INVALID_ARGUMENT, "LAUNCH_FAILED");
    HOLDS(table, float, 1, 2);
    UNREADABLE(rows, TENON_INVALID_ARGUMENT);
  }
}

Test(order, only_a_driver_that_names_the_failed_work_spares_what_came_before) {
  FOR_EACH(driver, every_driver) {
    START_REDUCED(*driver, XPU);
    tenon_tensor *earlier = filled(1, NULL);
    result_of("spoil", earlier, NULL);
    FAILS(tenon_device_wait(device(NULL)), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
    cr_assert_eq(tenon_tensor_read(earlier, (float[2]){0}, sizeof(float[2])),
                 strcmp(*driver, "1.1") == 0 ? TENON_OK : TENON_DEVICE_ERROR, "%s", *driver);
  }
}

Test(order, a_failed_upload_still_gives_its_error) {
  FOR_EACH(driver, every_driver) {
    START_REDUCED(*driver, XPU, "XPU_STUB_FAULT", "copy:1");
    tenon_tensor *table = counting("xpu_stub", SHAPE(2));
    for (int round = 0; round < 2; round++) {
      FAILS(tenon_tensor_read(table, (float[2]){0}, sizeof(float[2])), TENON_DEVICE_ERROR,
            "TRANSFER_FAILED");
    }
  }
}

Test(order, readers_of_one_tensor_overlap_and_a_writer_waits_for_them) {
  FOR_EACH(driver, every_driver) {
    START_REDUCED(*driver, XPU);
    const gated slow = new_gated();
    tenon_stream *quick = new_stream();
    tenon_tensor *shared = filled(3, NULL);
    close_gate(slow);
    tenon_tensor *late = copied(shared, slow.stream);
    HOLDS(copied(shared, quick), float, 3, 3);
    if (strstr(*driver, "no_events")) {
      sem_post(&gate);
    }
    OK(tenon_full(runtime, SHAPE(2), tenon_scalar_int(4), TENON_FLOAT32, &shared, IN(quick)));
    usleep(20000);
    sem_post(&gate);
    HOLDS(late, float, 3, 3);
    HOLDS(shared, float, 4, 4);
    tenon_stream_release(quick);
    release_gated(slow);
  }
}

Test(order, a_read_waits_for_the_writer_and_not_for_what_follows_it) {
  START(XPU);
  const gated slow = new_gated();
  tenon_stream *other = new_stream();
  tenon_tensor *finished = filled(1, NULL);
  OK(tenon_device_wait(device(NULL)));
  tenon_tensor *queued = filled(2, slow.stream);
  close_gate(slow);
  copied(filled(3, slow.stream), NULL);
  HOLDS(copied(queued, other), float, 2, 2);
  HOLDS(finished, float, 1, 1);
  sem_post(&gate);
  tenon_stream_release(other);
  release_gated(slow);
}

static void *wait_for_stream(void *stream) { return tenon_stream_wait(stream) ? stream : NULL; }
static void count_release(void *count) { ++*(atomic_int *)count; }

Test(order, with_events_nothing_blocks_behind_a_busy_stream_or_its_waiter) {
  FOR_EACH(driver, with_events) {
    START_REDUCED(*driver, XPU, "TENON_POOL_LIMIT", "256", "TENON_TRACE",
                  text("%s/trace.json", scratch_folder()));
    counting("xpu_stub", SHAPE(2));
    const gated slow = new_gated();
    close_gate(slow);
    filled(0, slow.stream);
    pthread_t waiter;
    pthread_create(&waiter, NULL, wait_for_stream, slow.stream);
    usleep(20000);
    atomic_int releases = 0;
    tenon_tensor *wrap = wrapped(0, 2, count_release, &releases);
    tenon_tensor *copy = copied(wrap, slow.stream);
    tenon_tensor_release(wrap);
    for (int64_t count = 1; count < 1000; count *= 3) {
      tenon_tensor *evicted = NULL;
      OK(tenon_full(runtime, 1, &count, tenon_scalar_int(1), TENON_FLOAT32, &evicted,
                    IN(slow.stream)));
      tenon_tensor_release(evicted);
    }
    HOLDS(filled(5, NULL), float, 5, 5);
    tenon_memory_stats stats = {sizeof stats};
    OK(tenon_device_memory(device(NULL), &stats));
    cr_assert(releases == 0 && stats.cached_bytes <= 256 && stats.deferred_bytes > 0);
    sem_post(&gate);
    void *failed;
    pthread_join(waiter, &failed);
    OK(tenon_stream_wait(slow.stream));
    OK(tenon_device_memory(device(NULL), &stats));
    cr_assert(!failed && releases == 1 && stats.deferred_bytes == 0);
    HOLDS(copy, float, 1, 2);
    release_gated(slow);
  }
}

Test(order, a_released_wrap_waits_for_its_own_work_and_not_for_later_wraps_of_the_buffer) {
  START(XPU);
  counting("xpu_stub", SHAPE(2));
  const gated first = new_gated(), later = new_gated();
  atomic_int releases = 0;
  tenon_tensor *wrap = wrapped(0, 2, count_release, &releases);
  close_gate(first);
  copied(wrap, first.stream);
  tenon_tensor_release(wrap);
  sem_post(&gate);
  cr_assert_eq(sdk()->queue_synchronize(first.queue), XPU_SUCCESS);
  close_gate(later);
  copied(*fresh() = wrapped(0, 2, NULL, NULL), later.stream);
  OK(tenon_stream_wait(first.stream));
  const int by_then = releases;
  sem_post(&gate);
  release_gated(first);
  release_gated(later);
  cr_assert_eq(by_then, 1);
}

Test(order, a_host_that_never_waits_still_gets_its_buffers_back) {
  static atomic_int releases;
  FOR_EACH(driver, every_driver) {
    START_REDUCED(*driver, XPU);
    counting("xpu_stub", SHAPE(2));
    releases = 0;
    tenon_tensor *wrap = wrapped(0, 2, count_release, &releases);
    tenon_tensor *out = copied(wrap, NULL);
    tenon_tensor_release(wrap);
    for (int call = 0; call < 9000 && !releases; call++) {
      OK(tenon_full(runtime, SHAPE(2), tenon_scalar_int(1), TENON_FLOAT32, &out, NULL));
    }
    cr_assert_eq(releases, 1, "%s", *driver);
  }
}

Test(order, a_refused_call_leaves_no_wait_behind_in_a_released_stream) {
  START_REDUCED("1.1", XPU);
  tenon_tensor *spoilt = result_of("spoil", filled(1, NULL), NULL);
  FAILS(tenon_device_wait(device(NULL)), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
  const gated slow = new_gated();
  close_gate(slow);
  tenon_tensor *pair[] = {filled(2, slow.stream), spoilt};
  tenon_stream *refused = new_stream();
  FAILS(tenon_stack(runtime, (tenon_list){pair, 2}, 0, fresh(), IN(refused)), TENON_DEVICE_ERROR,
        "x[1]");
  const tenon_status status = tenon_stream_wait_for(refused, 0);
  sem_post(&gate);
  tenon_stream_release(refused);
  release_gated(slow);
  cr_assert_eq(status, TENON_NOT_READY);
}

Test(order, a_new_stream_takes_no_copies_for_a_released_one) {
  START_REDUCED("1.1", XPU);
  tenon_stream *stream = new_stream();
  tenon_tensor *tensor = filled(1, stream);
  tenon_stream_release(stream);
  stream = new_stream();
  result_of("spoil", tensor, stream);
  OK(tenon_tensor_write(tensor, (float[]){2, 3}, sizeof(float[2])));
  FAILS(tenon_stream_wait(stream), TENON_DEVICE_ERROR, "LAUNCH_FAILED");
  HOLDS(tensor, float, 2, 3);
  tenon_stream_release(stream);
}

Test(order, a_queues_owner_holds_up_no_read_of_earlier_results_and_no_wait_with_a_limit) {
  START(XPU);
  const gated slow = new_gated();
  tenon_tensor *earlier = filled(1, slow.stream);
  close_gate(slow);
  HOLDS(copied(earlier, NULL), float, 1, 1);
  filled(2, slow.stream);
  close_gate(slow);
  sem_post(&gate);
  FAILS(tenon_stream_wait_for(slow.stream, 0), TENON_NOT_READY, "still working");
  FAILS(tenon_stream_wait_for(slow.stream, 0.05), TENON_NOT_READY, "still working");
  sem_post(&gate);
  cr_assert_eq(sdk()->queue_synchronize(slow.queue), XPU_SUCCESS);
  close_gate(slow);
  OK(tenon_stream_wait_for(slow.stream, 0));
  FAILS(tenon_stream_wait_for(slow.stream, 0), TENON_NOT_READY, "still working");
  sem_post(&gate);
  release_gated(slow);
}

Test(order, a_kernels_scratch_waits_for_memory_that_another_stream_is_done_with) {
  FOR_EACH(driver, with_events) {
    START_REDUCED(*driver, XPU, "XPU_STUB_MEMORY", "1000000", "XPU_STUB_DELAY", "100000");
    tenon_stream *other = new_stream();
    tenon_tensor *x = filled(1, NULL), *dropped = NULL;
    OK(tenon_full(runtime, SHAPE(50000), tenon_scalar_int(1), TENON_FLOAT32, &dropped, IN(other)));
    tenon_tensor_release(dropped);
    result_of("takes_scratch", x, NULL);
    tenon_stream_release(other);
  }
}

Test(order, a_driver_with_one_stream_is_asked_for_a_second_only_once) {
  START_REDUCED("one_stream", XPU);
  tenon_tensor *finished = filled(1, NULL);
  OK(tenon_device_wait(device(NULL)));
  for (int round = 0; round < 3; round++) {
    filled(2, NULL);
    HOLDS(finished, float, 1, 1);
  }
  cr_assert_str_eq(warnings, "xpu_stub:0: there is only one queue\n");
}

Test(order, a_strided_copy_that_the_cast_kernel_declines_passes_through_the_host) {
  START_REDUCED("dense_cast", XPU);
  tenon_tensor *to = counting("xpu_stub", SHAPE(2));
  OK(tenon_tensor_copy(to, view_of(counting("xpu_stub", SHAPE(4)), 3, SHAPE(2), INTS(-2).items)));
  HOLDS(to, float, 4, 2);
}

Test(order, on_a_thread_safe_device_a_waiter_holds_up_no_other_stream) {
  START_REDUCED("no_events", XPU);
  const gated slow = new_gated();
  close_gate(slow);
  pthread_t waiter;
  pthread_create(&waiter, NULL, wait_for_stream, slow.stream);
  usleep(20000);
  HOLDS(filled(5, NULL), float, 5, 5);
  sem_post(&gate);
  pthread_join(waiter, NULL);
  release_gated(slow);
}

Test(order, a_wrap_with_no_callback_and_a_trim_wait_for_the_work) {
  START(XPU, "XPU_STUB_DELAY", "20000");
  counting("xpu_stub", SHAPE(2));
  tenon_tensor *wrap = wrapped(0, 2, NULL, NULL);
  copied(wrap, NULL);
  tenon_tensor_release(wrap);
  OK(tenon_device_wait_for(device(NULL), 0));
  const uint64_t buffers = sdk()->system_counters(sdk()->system).buffers;
  tenon_tensor *dropped = NULL;
  OK(tenon_full(runtime, SHAPE(9000), tenon_scalar_int(1), TENON_FLOAT32, &dropped, NULL));
  tenon_tensor_release(dropped);
  tenon_device_trim(device(NULL));
  cr_assert_eq(sdk()->system_counters(sdk()->system).buffers, buffers);
}

Test(order, a_wait_can_have_a_time_limit) {
  START(XPU, "XPU_STUB_BATCH", "1");
  const gated slow = new_gated();
  close_gate(slow);
  tenon_tensor *result = filled(1, slow.stream);
  FAILS(tenon_stream_wait_for(slow.stream, 0), TENON_NOT_READY, "still working");
  FAILS(tenon_device_wait_for(device(NULL), 0.02), TENON_NOT_READY, "still working");
  FAILS(tenon_device_wait_for(device(NULL), -1), TENON_INVALID_ARGUMENT, "seconds is -1");
  sem_post(&gate);
  OK(tenon_stream_wait_for(slow.stream, 50));
  HOLDS(result, float, 1, 1);
  release_gated(slow);

  START_REDUCED("1.0", XPU);
  filled(1, NULL);
  FAILS(tenon_device_wait_for(device(NULL), 1), TENON_UNSUPPORTED, "cannot query an event");
}

Test(order, a_hosts_event_covers_the_work_of_a_queues_owner) {
  START(XPU);
  const gated slow = new_gated();
  tenon_stream *follower = new_stream();
  tenon_event *event;
  close_gate(slow);
  OK(tenon_event_record(slow.stream, &event));
  OK(tenon_stream_follow(follower, event));
  const tenon_status early[] = {tenon_event_wait_for(event, 0),
                                tenon_stream_wait_for(follower, 0.02)};
  sem_post(&gate);
  OK(tenon_stream_wait(follower));
  OK(tenon_event_wait_for(event, 0));
  tenon_event_release(event);
  tenon_stream_release(follower);
  release_gated(slow);
  cr_assert(early[0] == TENON_NOT_READY && early[1] == TENON_NOT_READY);
}

Test(order, a_hosts_events_do_not_pile_up_and_a_wait_for_one_gives_buffers_back) {
  START_REDUCED("1.0", XPU);
  static atomic_int releases;
  counting("xpu_stub", SHAPE(2));
  tenon_tensor *wrap = wrapped(0, 2, count_release, &releases);
  copied(wrap, NULL);
  tenon_tensor_release(wrap);
  for (int round = 0; round < 3; round++) {
    tenon_event *event;
    OK(tenon_event_record(tenon_device_stream(device(NULL)), &event));
    OK(tenon_event_wait_for(event, INFINITY));
    tenon_event_release(event);
    cr_assert(releases == 1 && sdk()->system_counters(sdk()->system).events == 0);
  }
}

static xpu_result open_gate(xpu_device *unused, const void *parameters) {
  (void)unused, (void)parameters;
  sem_post(&gate);
  return XPU_SUCCESS;
}

Test(order, a_batching_driver_starts_work_without_a_wait) {
  START(XPU, "XPU_STUB_BATCH", "1");
  const gated batching = new_gated();
  cr_assert_eq(sdk()->launch(batching.queue, open_gate, NULL, 0), XPU_SUCCESS);
  filled(1, batching.stream);
  cr_assert_eq(sem_wait(&gate), 0);
  release_gated(batching);
}

Test(order, a_lost_device_gives_a_clear_error_on_every_later_call) {
  START(XPU, "XPU_STUB_FAULT", "lose:2", "XPU_STUB_DELAY", "2000");
  tenon_stream *stream = new_stream();
  tenon_tensor *before = filled(1, NULL);
  filled(2, NULL);
  FAILS(tenon_device_wait(device(NULL)), TENON_DEVICE_LOST, "xpu_stub:0 is lost");
  FAILS(tenon_stream_wait(stream), TENON_DEVICE_LOST, "XPU_ERROR_DEVICE_LOST");
  FAILS(tenon_tensor_read(before, (float[2]){0}, sizeof(float[2])), TENON_DEVICE_LOST, "is lost");
  FAILS(tenon_tensor_write(before, (float[2]){0}, sizeof(float[2])), TENON_DEVICE_LOST, "is lost");
  FAILS(tenon_cummax(runtime, before, 0, TENON_INT64, fresh(), fresh(), NULL), TENON_DEVICE_LOST,
        "is lost");
  FAILS(tenon_tensor_create(device(NULL), TENON_INT8, SHAPE(1), fresh()), TENON_DEVICE_LOST,
        "is lost");
  tenon_stream_release(stream);
  tenon_device_trim(device(NULL));
  HOLDS(counting("xpu_stub:1", SHAPE(2)), float, 1, 2);
}

Test(order, a_copy_between_two_devices_of_a_backend_avoids_the_host) {
  START(XPU, "XPU_STUB_DELAY", "2000");
  tenon_tensor *source = filled(7, NULL);
  tenon_tensor **moved = fresh();
  OK(tenon_tensor_to(source, device("xpu_stub:1"), moved));
  cr_assert_eq(sdk()->system_counters(sdk()->system).steps[XPU_STEP_COPY], 1);
  HOLDS(*moved, float, 7, 7);
  FAILS(tenon_device_adopt(runtime, "xpu_stub:1", source, &(tenon_device *){NULL}),
        TENON_INVALID_ARGUMENT, "open already");
}
