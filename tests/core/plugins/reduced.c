/* The bundled xpu_stub, under its own name, as a lesser driver. REDUCED holds any of "1.0" (no
 * slots of ABI 1.1), "no_events", "serial" (not thread-safe, and it aborts if two calls overlap),
 * "one_stream" and "dense_cast" (its `cast` kernel for views declines all).
 *
 * It adds ops with no kernel on the CPU: `spoil` queues a failure, `bad_index` queues one that the
 * next wait reports as a bad index, and `takes_scratch` asks for 900,000 bytes. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/ext_fault.h>

static const tenon_plugin *stub;
static bool is_serial;
static bool has_dense_cast;
static atomic_int inside;
static atomic_bool met_bad_index;

static void enter(void) {
  if (is_serial && inside++) {
    abort();
  }
}

static tenon_status leave(tenon_status status) {
  inside -= is_serial;
  return status;
}

static tenon_status describe_device(tenon_context *ctx, tenon_device_info *info) {
  const tenon_status status = stub->driver->describe_device(ctx, info);
  info->flags = is_serial ? 0 : info->flags;
  return status;
}

static tenon_status allocate(tenon_context *ctx, uint64_t bytes, void **out_handle) {
  enter();
  return leave(ctx->stream ? stub->driver->allocate(ctx, bytes, out_handle)
                           : tenon_fail(ctx, TENON_DEVICE_ERROR, "allocate got no stream"));
}

static tenon_status copy_in(tenon_context *ctx, tenon_memory to, const void *from, uint64_t bytes) {
  enter();
  return leave(stub->driver->copy_in(ctx, to, from, bytes));
}

static tenon_status wait_stream(tenon_context *ctx) {
  enter();
  const tenon_status status = stub->driver->wait_stream(ctx);
  return leave(status && atomic_exchange(&met_bad_index, false) ? TENON_INVALID_ARGUMENT : status);
}

static tenon_status create_only_stream(tenon_context *ctx, void *native, void **out_stream) {
  static int count;
  return count++ ? tenon_fail(ctx, TENON_UNSUPPORTED, "there is only one queue")
                 : stub->driver->create_stream(ctx, native, out_stream);
}

static tenon_status takes_scratch(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  (void)in, (void)out;
  return ctx->host->scratch(ctx, 900000, &(tenon_memory){0});
}

static tenon_status copy(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  return tenon_copy_view(ctx, out[0].as.tensor, in[0].as.tensor);
}

static tenon_status decline(tenon_context *ctx, const tenon_arg *in) {
  (void)in;
  return tenon_fail(ctx, TENON_UNSUPPORTED, "it takes no views");
}

static tenon_status spoil(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  (void)in, (void)out;
  const tenon_fault_extension *fault = ctx->host->get_extension(ctx, TENON_FAULT_EXTENSION);
  enter();
  return leave(fault->queue_failure(ctx));
}

static tenon_status bad_index(tenon_context *ctx, const tenon_arg *in, const tenon_arg *out) {
  met_bad_index = true;
  return spoil(ctx, in, out);
}

static tenon_status infer(tenon_context *ctx, tenon_arg *in, tenon_output_shape *const *out) {
  (void)ctx;
  out[0]->rank = in[0].as.tensor->rank;
  memcpy(out[0]->shape, in[0].as.tensor->shape, (size_t)out[0]->rank * sizeof(int64_t));
  return TENON_OK;
}

static void add_op(tenon_context *ctx, const char *name, tenon_kernel_fn run) {
  const tenon_param x = {sizeof x, TENON_KIND_TENSOR, "x", .flags = TENON_PARAM_KEY};
  const tenon_param out = {sizeof out, TENON_KIND_TENSOR, "out"};
  const tenon_schema schema = {sizeof schema,
                               0,
                               name,
                               .arguments = (const tenon_param *[]){&x},
                               (const tenon_param *[]){&out},
                               1,
                               1};
  ctx->host->define_op(ctx, &(tenon_op_definition){sizeof(tenon_op_definition), 0, &schema, infer});
  tenon_add_kernel(ctx, name, "float32", run);
}

static tenon_status load(tenon_context *ctx) {
  add_op(ctx, "spoil", spoil);
  add_op(ctx, "bad_index", bad_index);
  add_op(ctx, "takes_scratch", takes_scratch);
  if (has_dense_cast) {
    tenon_add_kernel(ctx, "cast", "float32", copy);
    ctx->host->add_kernel(ctx, &(tenon_kernel){sizeof(tenon_kernel), 0, "cast", "float32", copy,
                                               decline, .layout = TENON_LAYOUT_VIEWS});
  }
  return stub->load(ctx);
}

const tenon_plugin *tenon_plugin_entry(void) {
  static tenon_plugin plugin;
  static tenon_driver driver;
  const char *reduced = getenv("REDUCED");
  reduced = reduced ? reduced : "";
  char path[4096];
  snprintf(path, sizeof path, "%s/lib/tenon/plugins/libtenon_xpu_stub.so",
           getenv("TENON_TEST_BUILD"));
  const tenon_plugin *(*entry)(void);
  *(void **)&entry = dlsym(dlopen(path, RTLD_NOW), TENON_PLUGIN_ENTRY_NAME);
  stub = entry();
  is_serial = strstr(reduced, "serial");
  has_dense_cast = strstr(reduced, "dense_cast");
  const bool has_events = !strstr(reduced, "no_events");
  driver = *stub->driver;
  driver.struct_size = !has_events              ? offsetof(tenon_driver, record_event)
                       : strstr(reduced, "1.0") ? offsetof(tenon_driver, flush)
                                                : sizeof driver;
  driver.describe_device = describe_device;
  driver.allocate = allocate;
  driver.copy_in = copy_in;
  driver.wait_stream = wait_stream;
  driver.create_stream = strstr(reduced, "one_stream") ? create_only_stream : driver.create_stream;
  plugin = *stub;
  plugin.driver = &driver;
  plugin.load = load;
  return &plugin;
}
