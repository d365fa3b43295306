#include "scratch.h"

enum { ON_STACK = 16 << 10 };

typedef struct {
  scratch_task *task;
  const void *job;
  char *slots; /* one for each task that can run at once; the first line says whether it is taken */
  int64_t slot_bytes;
} scratch_job;

tenon_status take_scratch(tenon_context *ctx, int64_t bytes, char **out_address) {
  tenon_memory memory = {0};
  const tenon_status status = ctx->host->scratch(ctx, (uint64_t)max64(bytes, 1), &memory);
  *out_address = status == TENON_OK ? tenon_address(memory) : NULL;
  return status;
}

static void run_on_stack(const void *argument, int64_t begin, int64_t end) {
  const scratch_job *job = argument;
  _Alignas(LINE) char scratch[ON_STACK];
  job->task(job->job, scratch, begin, end);
}

static void run_in_slot(const void *argument, int64_t begin, int64_t end) {
  const scratch_job *job = argument;
  char *slot = job->slots;
  while (atomic_flag_test_and_set((atomic_flag *)slot)) {
    slot += job->slot_bytes;
  }
  job->task(job->job, slot + LINE, begin, end);
  atomic_flag_clear((atomic_flag *)slot);
}

tenon_status run_with_scratch(tenon_context *ctx, int64_t work, int64_t count, int64_t bytes,
                              scratch_task *task, const void *job) {
  cpu_threads *threads = &((cpu_device *)ctx->plugin_state)->threads;
  scratch_job outer = {task, job, NULL, LINE + whole_lines(bytes)};
  if (bytes > ON_STACK) {
    const int64_t slots = max64(1, min64(count, cpu_threads_for(threads, work)));
    TRY(take_scratch(ctx, times(slots, outer.slot_bytes), &outer.slots));
    for (int64_t i = 0; i < slots; i++) {
      atomic_flag_clear((atomic_flag *)(outer.slots + i * outer.slot_bytes));
    }
  }
  cpu_threads_run(threads, work, count, outer.slots ? run_in_slot : run_on_stack, &outer);
  return TENON_OK;
}
