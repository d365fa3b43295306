/* The mock SDK behaves as a discrete device would. */
#include <criterion/criterion.h>
#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

#include "plugins/xpu_stub/sdk/xpu.h"

static xpu_system *sdk;
static xpu_device *device;
static xpu_queue *queue;
static xpu_address word;

#define OK(call) cr_assert_eq(call, XPU_SUCCESS)

static void start(void) {
  sdk = xpu_system_create(&(xpu_simulation){.memory_bytes = 1000});
  OK(xpu_device_open(sdk, 0, &device));
  OK(xpu_queue_create(device, &queue));
  OK(xpu_malloc(device, sizeof(int), &word));
}

static void stop(void) {
  xpu_free(device, word);
  xpu_queue_destroy(queue);
  xpu_device_close(device);
  xpu_system_destroy(sdk);
}

TestSuite(sdk, .init = start, .fini = stop);

static xpu_result wait_for_gate(xpu_device *unused, const void *parameters) {
  (void)unused;
  return sem_wait(*(sem_t *const *)parameters) == 0 ? XPU_SUCCESS : XPU_ERROR_LAUNCH_FAILED;
}

Test(sdk, the_host_cannot_read_a_device_address) {
  int ends[2];
  cr_assert_eq(pipe(ends), 0);
  cr_assert_eq(write(ends[1], (void *)(uintptr_t)word, 1), -1);
  cr_assert_eq(errno, EFAULT);
}

Test(sdk, memory_is_limited_and_comes_back) {
  xpu_address large = 0, other = 0;
  OK(xpu_malloc(device, 996, &large));
  cr_assert_eq(large % XPU_ALIGNMENT, 0);
  cr_assert_eq(xpu_malloc(device, 1, &other), XPU_ERROR_OUT_OF_MEMORY);
  cr_assert_eq(xpu_system_counters(sdk).buffers, 2);
  xpu_free(device, large);
  OK(xpu_malloc(device, 996, &other));
  cr_assert_null(xpu_access(device, large, 1));
  xpu_free(device, other);
}

Test(sdk, work_runs_after_the_call_returns_and_events_order_queues) {
  sem_t gate, *gate_address = &gate;
  xpu_queue *second = NULL;
  xpu_event *uploaded = NULL;
  int sent = 1, received = 0;
  sem_init(&gate, 0, 0);
  OK(xpu_queue_create(device, &second));
  OK(xpu_launch(queue, wait_for_gate, &gate_address, sizeof gate_address));
  OK(xpu_upload(queue, word, &sent, sizeof sent));
  OK(xpu_event_record(queue, &uploaded));
  OK(xpu_queue_wait_event(second, uploaded));
  xpu_event_destroy(uploaded);
  OK(xpu_download(second, &received, word, sizeof received));
  usleep(20000);
  sent = 2;
  sem_post(&gate);
  OK(xpu_queue_synchronize(second));
  cr_assert_eq(received, 2);
  xpu_queue_destroy(second);
}

Test(sdk, a_stray_access_sticks_to_the_queue_until_a_wait_reports_it) {
  int first = 1, skipped = 2, received = 0;
  OK(xpu_upload(queue, word, &first, sizeof first));
  OK(xpu_upload(queue, word + 1, &first, sizeof first));
  OK(xpu_upload(queue, word, &skipped, sizeof skipped));
  cr_assert_eq(xpu_queue_synchronize(queue), XPU_ERROR_ILLEGAL_ADDRESS);
  OK(xpu_download(queue, &received, word, sizeof received));
  OK(xpu_queue_synchronize(queue));
  cr_assert_eq(received, 1);
}

Test(sdk, one_device_cannot_reach_the_memory_of_the_other) {
  xpu_device *other = NULL;
  xpu_address its_own = 0;
  OK(xpu_device_open(sdk, 1, &other));
  OK(xpu_malloc(other, sizeof(int), &its_own));
  cr_assert_null(xpu_access(other, word, 1));
  cr_assert_not_null(xpu_access(other, its_own, 1));
  xpu_device_close(other);
}
