/* What the kit's host offers a plugin. The core judges registrations, so here all are accepted. */
#include <stdlib.h>
#include <string.h>

#include "host.h"

static kit_frame *frame_of(tenon_context *context) { return (kit_frame *)context; }

static const char *setting(tenon_context *context, const char *name) {
  const kit_subject *subject = frame_of(context)->session->subject;
  const size_t length = strlen(name);
  return subject->loses && strncmp(subject->lose, name, length) == 0 && subject->lose[length] == '='
             ? subject->lose + length + 1
             : getenv(name);
}

static void log_text(tenon_context *context, int32_t level, const char *text) {
  (void)context;
  if (level == TENON_LOG_WARNING) {
    fprintf(stderr, "%s\n", text);
  }
}

static bool is_index_op(const char *op, bool embeds) {
  return strcmp(op + (strncmp(op, "tenon.", 6) == 0 ? 6 : 0),
                embeds ? "embedding" : "cummax_grad") == 0;
}

static tenon_status add_kernel(tenon_context *context, const tenon_kernel *given) {
  tenon_kernel kernel = {0};
  if (given) {
    memcpy(&kernel, given, (size_t)kit_min(sizeof kernel, given->struct_size));
  }
  kit_session *session = frame_of(context)->session;
  if (session->subject->as_1_0 && kernel.layout > TENON_LAYOUT_STRIDED) {
    return TENON_OK;
  }
  for (int i = 0; kernel.op && kernel.dtypes && i < 2; i++) {
    const bool is_own = !kernel.backend ||
                        (session->plugin.name && strcmp(kernel.backend, session->plugin.name) == 0);
    if (is_own && strstr(kernel.dtypes, "float32") && is_index_op(kernel.op, i)) {
      session->index_kernels[i] = kernel;
    }
  }
  return TENON_OK;
}

static tenon_status define_op(tenon_context *context, const tenon_op_definition *definition) {
  (void)context;
  (void)definition;
  return TENON_OK;
}

static tenon_status withdraw(tenon_context *context, const char *op, const char *dtypes,
                             const char *reason) {
  kit_session *session = frame_of(context)->session;
  (void)reason;
  for (int i = 0; i < 2; i++) {
    if ((!op || is_index_op(op, i)) && (!dtypes || strstr(dtypes, "float32"))) {
      session->index_kernels[i].run = NULL;
    }
  }
  return TENON_OK;
}

static tenon_status status_of(tenon_context *context, bool succeeded) {
  return succeeded ? TENON_OK : tenon_fail(context, TENON_DEVICE_ERROR, "a host service failed");
}

static tenon_status host_scratch(tenon_context *context, uint64_t bytes, void **out_address) {
  uint8_t *buffer = kit_host_buffer(frame_of(context)->queue, bytes + 16);
  *out_address = buffer ? buffer + -(uintptr_t)buffer % 16 : NULL;
  return status_of(context, buffer != NULL);
}

static tenon_status scratch(tenon_context *context, uint64_t bytes, tenon_memory *out_memory) {
  return status_of(context, kit_allocate(frame_of(context)->queue, bytes ? bytes : 1, out_memory));
}

static tenon_status write_memory(tenon_context *context, tenon_memory to, const void *from,
                                 uint64_t bytes) {
  kit_queue *queue = frame_of(context)->queue;
  uint8_t *kept = kit_host_buffer(queue, bytes);
  return status_of(context,
                   !bytes || (kept && kit_copy_in(queue, to, memcpy(kept, from, bytes), bytes)));
}

static tenon_status read_memory(tenon_context *context, void *to, tenon_memory from,
                                uint64_t bytes) {
  kit_queue *queue = frame_of(context)->queue;
  return status_of(context, (!bytes || kit_copy_out(queue, to, from, bytes)) && kit_wait(queue));
}

static tenon_status copy(tenon_context *context, tenon_memory to, tenon_memory from,
                         uint64_t bytes) {
  kit_queue *queue = frame_of(context)->queue;
  if (bytes && queue->driver->copy) {
    return status_of(context, kit_copy(queue, to, from, bytes));
  }
  uint8_t *staged = kit_host_buffer(queue, bytes);
  return status_of(context, !bytes || (staged && kit_copy_out(queue, staged, from, bytes) &&
                                       kit_wait(queue) && kit_copy_in(queue, to, staged, bytes)));
}

static tenon_status allocate_output(tenon_context *context, int32_t index, int32_t rank,
                                    const int64_t *shape, const tenon_view **out_view) {
  (void)rank;
  (void)shape;
  (void)out_view;
  return tenon_fail(context, TENON_INVALID_ARGUMENT, "output %d is already allocated", index);
}

static const void *get_extension(tenon_context *context, const char *name) {
  const tenon_driver *driver = &frame_of(context)->session->driver;
  return driver->get_extension ? driver->get_extension(context, name) : NULL;
}

const tenon_host kit_host_services = {.struct_size = sizeof(tenon_host),
                                      .abi_major = TENON_ABI_MAJOR,
                                      .abi_minor = TENON_ABI_MINOR,
                                      .setting = setting,
                                      .log = log_text,
                                      .add_kernel = add_kernel,
                                      .define_op = define_op,
                                      .withdraw = withdraw,
                                      .host_scratch = host_scratch,
                                      .scratch = scratch,
                                      .copy = copy,
                                      .write = write_memory,
                                      .read = read_memory,
                                      .allocate_output = allocate_output,
                                      .get_extension = get_extension};
