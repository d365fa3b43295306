/* Fails every host allocation in turn, the C library's and the plugins' too, across load, dispatch,
 * fallback and shutdown. Each step must then succeed, or fail with a message and work when it is
 * tried again; and nothing may stay allocated. It also checks that plain dispatch allocates
 * nothing.
 *
 * The program replaces glibc's malloc, so each round runs in a fresh child. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tenon/tenon.h>

#define REPLACES __attribute__((visibility("default")))

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void *memory);

static atomic_long calls, fail_at, live;

static bool refuses(void) {
  if (++calls != fail_at) {
    return false;
  }
  errno = ENOMEM;
  return true;
}

static void *counted(void *memory) {
  live += memory != NULL;
  return memory;
}

REPLACES void *malloc(size_t bytes) { return refuses() ? NULL : counted(__libc_malloc(bytes)); }

REPLACES void *calloc(size_t count, size_t size) {
  return refuses() ? NULL : counted(__libc_calloc(count, size));
}

REPLACES void *realloc(void *memory, size_t bytes) {
  if (!memory) {
    return malloc(bytes ? bytes : 1);
  }
  return refuses() ? NULL : __libc_realloc(memory, bytes ? bytes : 1);
}

REPLACES void *aligned_alloc(size_t alignment, size_t bytes) {
  return refuses() ? NULL : counted(__libc_memalign(alignment, bytes));
}

REPLACES int posix_memalign(void **out_memory, size_t alignment, size_t bytes) {
  *out_memory = aligned_alloc(alignment, bytes);
  return *out_memory ? 0 : ENOMEM;
}

REPLACES void free(void *memory) {
  live -= memory != NULL;
  __libc_free(memory);
}

enum { FIRED = 1, ERROR_SEEN = 2, BROKEN = 4, MANY = 80 };
static int outcome;

static void broken(const char *step, const char *why) {
  fprintf(stderr, "allocation %ld: %s: %s\n", (long)fail_at, step, why);
  _exit(BROKEN);
}

static bool failed(const char *step, tenon_status status) {
  if (status != TENON_OK) {
    if ((outcome & ERROR_SEEN) || !fail_at || !tenon_last_error()[0]) {
      broken(step, tenon_last_error());
    }
    outcome |= ERROR_SEEN;
  }
  return status != TENON_OK;
}

/* Only one allocation fails, so only one attempt may. */
#define STEP(call)                                                                                 \
  while (failed(#call, call)) {                                                                    \
  }

/* A plugin that ran out of memory as it loaded is left out, with its reason, and hides no other. */
static tenon_status start(const tenon_config *config, tenon_runtime **out_runtime) {
  const tenon_status status = tenon_runtime_create(config, out_runtime);
  const tenon_finding *finding;
  for (size_t i = 0; !status && (finding = tenon_finding_at(*out_runtime, i)); i++) {
    if (finding->outcome == TENON_FOUND_FAILED) {
      if (!finding->reason[0] || (outcome & ERROR_SEEN) || !fail_at) {
        broken(finding->path, finding->reason);
      }
      outcome |= ERROR_SEEN;
      tenon_runtime_release(*out_runtime);
      return tenon_runtime_create(config, out_runtime);
    }
  }
  return status;
}

static void expect(const char *what, tenon_tensor *tensor, int64_t position, float value) {
  static float got[1 << 21];
  STEP(tenon_tensor_read(tensor, got, tenon_tensor_bytes(tensor)));
  if (got[position] != value) {
    broken(what, "the result is wrong");
  }
}

static void run_ops(tenon_runtime *runtime, tenon_device *device) {
  static const float data[] = {3, 1, 4, 1, 5, 9};
  tenon_options options = {sizeof options, 0, device};
  tenon_tensor *t[12] = {NULL};
  tenon_selected_rows *rows[2] = {NULL};
  tenon_list slices = {NULL, 0};
  STEP(tenon_stream_create(device, NULL, &options.stream));
  STEP(tenon_tensor_from_host(runtime, TENON_FLOAT32, 2, (int64_t[]){3, 2}, data, &t[0]));
  STEP(tenon_tensor_to(t[0], device, &t[1]));
  STEP(tenon_tensor_view(t[1], 0, 2, (int64_t[]){2, 3}, (int64_t[]){1, 2}, &t[2]));
  STEP(tenon_cummax(runtime, t[2], 1, TENON_INT64, &t[3], &t[4], &options));
  expect("cummax", t[3], 5, 9);
  tenon_tensor *many[MANY];
  for (int i = 0; i < MANY; i++) {
    many[i] = t[3];
  }
  STEP(tenon_stack(runtime, (tenon_list){many, MANY}, 0, &t[5], &options));
  STEP(tenon_stack_grad(runtime, t[5], 1, &slices, NULL));
  expect("stack_grad", slices.items[0], 3 * MANY - 1, 5);
  STEP(tenon_flatten_grad(runtime, t[0], t[3], &t[6], &options));
  STEP(tenon_flatten(runtime, t[6], 0, 1, &t[7],
                     &(tenon_options){sizeof options, TENON_CALL_IN_PLACE}));
  STEP(
      tenon_tensor_from_host(runtime, TENON_INT64, 1, (int64_t[]){3}, (int64_t[]){2, 0, 2}, &t[8]));
  STEP(tenon_embedding_sparse_grad(runtime, t[8], t[1], t[1], -1, &rows[0], &options));
  STEP(tenon_merge_selected_rows(runtime, rows[0], &rows[1], &options));
  STEP(tenon_full(runtime, 0, NULL, tenon_scalar_int(1), TENON_FLOAT32, &t[9], &options));
  STEP(tenon_sgd_dense_param_sparse_grad(runtime, t[1], t[9], rows[1], &t[10], &options));
  expect("sgd", t[10], 5, -1);
  /* Enough to start the CPU's threads, or to be too much for a staged upload. */
  const int64_t large = strcmp(tenon_device_name(device), "cpu:0") == 0 ? 1 << 21 : 300000;
  STEP(tenon_full(runtime, 1, &large, tenon_scalar_int(7), TENON_FLOAT32, &t[11], &options));
  expect("full", t[11], large - 1, 7);
  tenon_stream_release(options.stream);
  tenon_list_release(&slices);
  for (size_t i = 0; i < sizeof t / sizeof t[0]; i++) {
    tenon_tensor_release(t[i]);
    tenon_selected_rows_release(i < 2 ? rows[i] : NULL);
  }
}

static void run_plugin_op(tenon_runtime *runtime, tenon_device *device) {
  const tenon_op *op;
  tenon_value in = {TENON_KIND_TENSOR};
  tenon_value out = {TENON_KIND_NONE};
  STEP(tenon_op_find(runtime, "keep_nonzero", &op));
  STEP(tenon_tensor_from_host(runtime, TENON_FLOAT8_E4M3FN, 1, (int64_t[]){3}, "a\0b",
                              &in.as.tensor));
  STEP(tenon_call(op, &in, 1, &out, 1, &(tenon_options){sizeof(tenon_options), 0, device}));
  if (tenon_tensor_count(out.as.tensor) != 2) {
    broken("keep_nonzero", "the result is wrong");
  }
  tenon_value_release(&in);
  tenon_value_release(&out);
}

/* The core warns of each allocation that it does without. */
static void ignore(void *unused, int32_t level, const char *line) {
  (void)unused, (void)level, (void)line;
}

static void run_everything(const char *plugin_path) {
  tenon_config *config;
  tenon_runtime *runtime;
  STEP(tenon_config_create(&config));
  tenon_config_set_log(config, ignore, NULL);
  STEP(tenon_config_set(config, "TENON_FALLBACK", "silent"));
  STEP(tenon_config_set(config, "TENON_NUM_THREADS", "2"));
  STEP(tenon_config_set(config, "TENON_TRIAL_CACHE", "0"));
  STEP(tenon_config_set(config, "TENON_PLUGIN_TIMEOUT", "60"));
  STEP(tenon_config_add_search_path(config, plugin_path));
  STEP(start(config, &runtime));
  tenon_config_destroy(config);
  static const char *const names[] = {"cpu", "xpu_stub", "custom_device"};
  for (int i = 0; i < 3; i++) {
    tenon_device *device;
    STEP(tenon_device_get(runtime, names[i], &device));
    run_ops(runtime, device);
    run_plugin_op(runtime, device);
  }
  tenon_runtime_release(runtime);
}

static void *do_nothing(void *unused) { return unused; }

/* The C library keeps an allocation with each stack that it caches. How many threads a run has at
 * once depends on timing, so one more stack would look like a leak. */
static void cache_stacks(void) {
  pthread_t threads[8];
  for (int i = 0; i < 8; i++) {
    if (pthread_create(&threads[i], NULL, do_nothing, NULL)) {
      broken("pthread_create", "it failed");
    }
  }
  for (int i = 0; i < 8; i++) {
    pthread_join(threads[i], NULL);
  }
}

/* The first run pays for what lasts as long as the process: libraries, and this thread's
 * message. Faults go into the second, which must leave nothing more. */
static int one_round(const char *plugin_path, long failing) {
  alarm(120);
  tenon_runtime_create(NULL, NULL);
  run_everything(plugin_path);
  cache_stacks();
  const long before = live;
  calls = 0;
  fail_at = failing;
  run_everything(plugin_path);
  if (live > before) {
    broken("shutdown", "memory leaked");
  }
  return outcome | (calls >= failing ? FIRED : 0);
}

/* Here the fault comes in the first run, so it reaches dlopen; leaks are the loader's own affair.
 */
static int first_load_round(const char *plugin_path, long failing) {
  tenon_config *config;
  tenon_runtime *runtime;
  alarm(120);
  STEP(tenon_config_create(&config));
  calls = 0;
  fail_at = failing;
  STEP(start(config, &runtime));
  const int fired = calls >= failing ? FIRED : 0;
  fail_at = 0;
  run_everything(plugin_path);
  return outcome | fired;
}

static int dispatch_round(const char *plugin_path, long failing) {
  (void)plugin_path, (void)failing;
  tenon_runtime *runtime;
  tenon_tensor *x = NULL;
  tenon_tensor *out = NULL;
  STEP(tenon_runtime_create(NULL, &runtime));
  STEP(tenon_full(runtime, 1, (int64_t[]){4}, tenon_scalar_int(1), TENON_FLOAT32, &x, NULL));
  STEP(tenon_flatten_grad(runtime, x, x, &out, NULL));
  calls = 0;
  STEP(tenon_flatten_grad(runtime, x, x, &out, NULL));
  if (calls) {
    broken("flatten_grad into a supplied output", "it allocated");
  }
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: allocation FOLDER_OF_THE_EXTRAS_PLUGIN\n", stderr);
    return 2;
  }
  int (*const rounds[])(const char *, long) = {dispatch_round, first_load_round, one_round};
  long injected = 0;
  long errors = 0;
  long faults = 0;
  long passed = 0;
  for (int kind = 0; kind < 3; kind++) {
    for (long failing = 1, more = 1; more && faults < 10; failing++) {
      const pid_t child = fork();
      if (child == 0) {
        _exit(rounds[kind](argv[1], failing));
      }
      int status = -1;
      waitpid(child, &status, 0);
      const int result = WIFEXITED(status) ? WEXITSTATUS(status) : BROKEN;
      if (result >= BROKEN) {
        fprintf(stderr, "round %ld of kind %d ended with status %#x\n", failing, kind, status);
      }
      more = result >= BROKEN ? kind > 0 : result & FIRED;
      injected += result & FIRED;
      errors += (result & ERROR_SEEN) != 0;
      faults += result >= BROKEN;
      passed += result < BROKEN;
    }
  }
  printf("host allocations failed in turn: %ld; %ld gave an error, and the rest were done without\n"
         "allocation: %ld passed, %ld failed\n",
         injected, errors, passed, faults);
  return faults || !errors;
}
