/* Loading the plugin, and opening its devices. */
#include "host.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

#include "../cases/machine.h"

const kit_library *kit_open_library(const kit_subject *subject) {
  static kit_library library;
  if (!library.handle) {
    library.was_loaded = dlopen(subject->path, RTLD_NOW | RTLD_NOLOAD) != NULL;
    library.mode_before = kit_float_mode();
    library.handle = dlopen(subject->path, RTLD_NOW | RTLD_LOCAL);
    library.mode = kit_float_mode();
    kit_set_float_mode(library.mode_before);
  }
  if (!library.handle) {
    kit_record_failure(subject->verdict, "load", "%s", dlerror());
    return NULL;
  }
  *(void **)&library.entry = dlsym(library.handle, TENON_PLUGIN_ENTRY_NAME);
  if (!library.entry) {
    kit_record_failure(subject->verdict, "load", "it does not export " TENON_PLUGIN_ENTRY_NAME);
  }
  return library.entry ? &library : NULL;
}

static void copy_sized(void *to, size_t size, const void *from) {
  memset(to, 0, size);
  if (from) {
    memcpy(to, from, (size_t)kit_min((int64_t)size, *(const uint32_t *)from));
  }
}

bool kit_read_descriptor(const kit_subject *subject, tenon_plugin *plugin, tenon_driver *driver) {
  const kit_library *library = kit_open_library(subject);
  const tenon_plugin *descriptor = library ? library->entry() : NULL;
  if (!descriptor) {
    return KIT_FAIL(subject->verdict, "descriptor", TENON_PLUGIN_ENTRY_NAME " returned NULL");
  }
  copy_sized(plugin, sizeof *plugin, descriptor);
  if (plugin->abi_major != TENON_ABI_MAJOR) {
    return KIT_FAIL(subject->verdict, "descriptor", "abi_major is %d, but this Tenon has %d",
                    plugin->abi_major, TENON_ABI_MAJOR);
  }
  copy_sized(driver, sizeof *driver, plugin->driver);
  if (subject->as_1_0) {
    memset(&driver->flush, 0, sizeof *driver - offsetof(tenon_driver, flush));
  }
  return plugin->load ||
         KIT_FAIL(subject->verdict, "descriptor",
                  "load is NULL, or lies past struct_size, which is %" PRIu32, plugin->struct_size);
}

static tenon_context *enter_session(kit_frame *frame, kit_session *session) {
  *frame = (kit_frame){.session = session, .mode = kit_float_mode()};
  frame->context = (tenon_context){.struct_size = sizeof frame->context,
                                   .host = &session->host,
                                   .plugin_state = session->state,
                                   .message = frame->message,
                                   .message_capacity = sizeof frame->message};
  if (session->subject->as_1_0) {
    /* What lies past the end of such a context is not the plugin's to read. */
    frame->context.struct_size = offsetof(tenon_context, work);
    memset(&frame->context.work, 0xa5, sizeof frame->context - offsetof(tenon_context, work));
  }
  kit_tick();
  return &frame->context;
}

static tenon_context *enter_device(kit_frame *frame, kit_open_device *device) {
  enter_session(frame, device->session);
  frame->context.device_index = device->index;
  frame->context.device_state = device->state;
  return &frame->context;
}

tenon_context *kit_enter_unlocked(kit_frame *frame, kit_queue *queue) {
  enter_device(frame, queue->device);
  frame->queue = queue;
  return &frame->context;
}

tenon_context *kit_enter(kit_frame *frame, kit_queue *queue) {
  kit_enter_unlocked(frame, queue);
  frame->context.stream = queue->stream;
  if (!(queue->device->info.flags & TENON_DEVICE_THREAD_SAFE)) {
    frame->held = &queue->device->lock;
    pthread_mutex_lock(frame->held);
  }
  return &frame->context;
}

tenon_context *kit_enter_work(kit_frame *frame, kit_queue *queue) {
  if (!queue->in_kernel && !queue->holds_back && queue->work % 32 == 4) {
    kit_flush(queue);
  }
  kit_enter(frame, queue);
  queue->work += !queue->in_kernel;
  if (queue->has_stream && !frame->session->subject->as_1_0) {
    frame->context.work = queue->work;
  }
  return &frame->context;
}

tenon_status kit_leave_unchecked(kit_frame *frame, const char *slot, tenon_status status) {
  if (frame->held) {
    pthread_mutex_unlock(frame->held);
  }
  if (status == TENON_DEVICE_LOST && frame->queue) {
    frame->queue->device->is_lost = true;
  }
  frame->message[sizeof frame->message - 1] = '\0';
  if (kit_float_mode() != frame->mode) {
    kit_record_failure(frame->session->verdict, "float-mode",
                       "%s changed the floating-point mode from %#" PRIx64 " to %#" PRIx64, slot,
                       frame->mode, kit_float_mode());
    kit_set_float_mode(frame->mode);
  }
  return status;
}

bool kit_leave(kit_frame *frame, const char *slot, tenon_status status) {
  return kit_leave_unchecked(frame, slot, status) == TENON_OK ||
         KIT_FAIL(frame->session->verdict, status == TENON_UNAVAILABLE ? "unavailable" : "error",
                  "%s failed with status %d: %s", slot, status,
                  frame->message[0] ? frame->message : "it gave no message");
}

bool kit_session_load(kit_session *session, const kit_subject *subject) {
  *session =
      (kit_session){.subject = subject, .verdict = subject->verdict, .host = kit_host_services};
  session->host.abi_minor = subject->as_1_0 ? 0 : TENON_ABI_MINOR;
  if (!kit_read_descriptor(subject, &session->plugin, &session->driver)) {
    return false;
  }
  kit_frame frame;
  session->loaded = kit_leave(&frame, "load", session->plugin.load(enter_session(&frame, session)));
  session->state = frame.context.plugin_state;
  return session->loaded;
}

void kit_session_unload(kit_session *session) {
  if (session->loaded && session->plugin.unload) {
    kit_frame frame;
    session->plugin.unload(enter_session(&frame, session));
    kit_leave(&frame, "unload", TENON_OK);
  }
  session->loaded = false;
}

bool kit_session_start(kit_session *session) {
  if (!session->plugin.driver) {
    return KIT_SKIP(session->verdict, "the plugin has no driver");
  }
  kit_frame frame;
  tenon_context *context = enter_session(&frame, session);
  if (!kit_leave(&frame, "count_devices",
                 session->driver.count_devices(context, &session->device_count))) {
    return false;
  }
  return session->device_count > session->subject->device ||
         KIT_FAIL(session->verdict, "unavailable", "there is no device %d: count_devices gave %d",
                  session->subject->device, session->device_count);
}

bool kit_device_open(kit_open_device *device, kit_session *session, int32_t index) {
  *device = (kit_open_device){session, index, .info.struct_size = sizeof device->info,
                              .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
  const tenon_driver *driver = &session->driver;
  kit_frame frame;
  if (!kit_leave(&frame, "describe_device",
                 driver->describe_device(enter_device(&frame, device), &device->info))) {
    return false;
  }
  tenon_context *context = enter_device(&frame, device);
  device->is_open =
      session->native
          ? kit_leave(&frame, "adopt_device", driver->adopt_device(context, session->native))
          : kit_leave(&frame, "open_device",
                      driver->open_device ? driver->open_device(context) : TENON_OK);
  device->state = context->device_state;
  return device->is_open;
}

void kit_device_close(kit_open_device *device) {
  if (device->is_open && device->session->driver.close_device) {
    kit_frame frame;
    device->session->driver.close_device(enter_device(&frame, device));
    kit_leave(&frame, "close_device", TENON_OK);
  }
  device->is_open = false;
}

bool kit_fixture_open(kit_fixture *fixture, const kit_subject *subject) {
  memset(fixture, 0, sizeof *fixture);
  return kit_session_load(&fixture->session, subject) && kit_session_start(&fixture->session) &&
         kit_device_open(&fixture->device, &fixture->session, subject->device) &&
         kit_queue_open(&fixture->queue, &fixture->device);
}

void kit_fixture_close(kit_fixture *fixture) {
  kit_queue_close(&fixture->queue);
  kit_device_close(&fixture->device);
  kit_session_unload(&fixture->session);
}

void kit_with_queue(const kit_subject *subject, bool (*check)(kit_queue *queue)) {
  kit_fixture fixture;
  if (kit_fixture_open(&fixture, subject)) {
    check(&fixture.queue);
  }
  kit_fixture_close(&fixture);
}
