/* The sparse ops take a strided table as it is, and touch only the rows that they name. */
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ops/fixture.h"

OP_SUITE(tables);

typedef struct {
  tenon_tensor *table, *rate;
  tenon_selected_rows *grad;
  int steps, failures;
} trainer;

static trainer trainer_of(tenon_tensor *table, int64_t row, int steps) {
  const int64_t *shape = tenon_tensor_shape(table);
  tenon_tensor *value = tensor_of(TENON_FLOAT32, INTS(1, shape[1]), VALUES(-1));
  return (trainer){table, tensor_of(TENON_FLOAT32, INTS(1), VALUES(1)),
                   rows_of(INTS(row), shape[0], value), steps};
}

static void *train(void *argument) {
  trainer *self = argument;
  for (int i = 0; i < self->steps; i++) {
    self->failures += tenon_sgd_dense_param_sparse_grad(runtime, self->table, self->rate,
                                                        self->grad, &self->table, NULL) != TENON_OK;
  }
  return NULL;
}

Test(tables, two_threads_that_update_their_own_rows_of_a_column_slice_lose_nothing) {
  enum { STEPS = 20000 };
  for (int64_t step = 1; step <= 2; step++) {
    tenon_tensor *base = tensor_of(TENON_FLOAT32, INTS(64, 4), VALUES(0));
    tenon_tensor *slice = view_of(base, 1, INTS(64, 2), INTS(4, step));
    trainer one = trainer_of(slice, 0, STEPS), other = trainer_of(slice, 1, STEPS);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, train, &one), 0);
    train(&other);
    pthread_join(thread, NULL);
    cr_assert_eq(one.failures + other.failures, 0);
    EXPECT(view_of(slice, 0, INTS(3, 2), INTS(4, step)), INTS(3, 2),
           VALUES(STEPS, STEPS, STEPS, STEPS, 0, 0));
    EXPECT(view_of(base, 0, INTS(2), INTS(4)), INTS(2), VALUES(0, 0));
  }
}

Test(tables, the_rows_that_a_call_does_not_name_may_be_unreadable) {
  enum { HEIGHT = 1000, ROW = 700 };
  const int64_t page = sysconf(_SC_PAGESIZE);
  for (int64_t step = 1; step <= 2; step++) {
    char *pages = mmap(NULL, HEIGHT * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(pages != MAP_FAILED);
    cr_assert_eq(mprotect(pages + ROW * page, page, PROT_READ | PROT_WRITE), 0);
    const int64_t shape[] = {HEIGHT, 3}, strides[] = {page / 4, step};
    const tenon_buffer buffer = {sizeof buffer, 0, TENON_FLOAT32, 2, shape, strides, pages};
    tenon_device *cpu = NULL;
    tenon_tensor *table = NULL, **found = slot();
    OK(tenon_device_get(runtime, "cpu", &cpu));
    OK(tenon_tensor_wrap(cpu, &buffer, &table));
    trainer only = trainer_of(table, ROW, 5);
    train(&only);
    cr_assert_eq(only.failures, 0, "%s", tenon_last_error());
    OK(tenon_embedding(runtime, tensor_of(TENON_INT64, INTS(1), VALUES(ROW)), table, -1, found,
                       NULL));
    EXPECT(*found, INTS(1, 3), VALUES(5, 5, 5));
    tenon_tensor_release(table);
    munmap(pages, HEIGHT * page);
  }
}
