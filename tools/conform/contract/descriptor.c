/* What a plugin says about itself and its devices. */
#include <inttypes.h>
#include <string.h>

#include "../cases/machine.h"
#include "host.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool check_slots(const tenon_driver *driver, kit_verdict *verdict) {
  const struct {
    const char *name;
    bool is_set;
  } required[] = {{"count_devices", driver->count_devices},
                  {"describe_device", driver->describe_device},
                  {"allocate", driver->allocate},
                  {"deallocate", driver->deallocate},
                  {"copy_in", driver->copy_in},
                  {"copy_out", driver->copy_out}};
  for (int64_t i = 0; i < KIT_LENGTH(required); i++) {
    if (!required[i].is_set) {
      return KIT_FAIL(verdict, "descriptor", "the driver lacks %s, which is required",
                      required[i].name);
    }
  }
  const int streams = !!driver->create_stream + !!driver->destroy_stream + !!driver->wait_stream;
  const int events = !!driver->record_event + !!driver->queue_event_wait + !!driver->wait_event +
                     !!driver->destroy_event;
  if (!driver->allocate_host != !driver->deallocate_host) {
    return KIT_FAIL(verdict, "descriptor",
                    "the driver needs both allocate_host and deallocate_host, or neither");
  }
  if ((!streams && (driver->flush || driver->first_failure)) ||
      (!events && (driver->query_event || driver->time_events))) {
    return KIT_FAIL(
        verdict, "descriptor",
        "flush and first_failure need streams, and query_event and time_events need events");
  }
  return (streams % 3 == 0 && events % 4 == 0 && (streams || !events)) ||
         KIT_FAIL(verdict, "descriptor",
                  "the driver has %d of the 3 slots for streams and %d of the 4 for events, but "
                  "needs all or none of each, and events need streams",
                  streams, events);
}

void kit_check_descriptor(const kit_subject *subject) {
  kit_verdict *verdict = subject->verdict;
  tenon_plugin plugin;
  tenon_driver driver;
  if (!kit_read_descriptor(subject, &plugin, &driver)) {
    return;
  }
  const kit_library *library = kit_open_library(subject);
  const tenon_plugin *first = library->entry();
  const char *name = plugin.name ? plugin.name : "";
  if (library->entry() != first) {
    kit_record_failure(verdict, "descriptor", "the descriptor is not static: two calls gave two");
  } else if (!strspn(name, LETTERS) || strlen(name) > 63 ||
             name[strspn(name, LETTERS "0123456789_-")]) {
    kit_record_failure(verdict, "descriptor",
                       "name is '%s', but must be up to 63 letters, digits, _ and -, from a letter",
                       name);
  } else if (plugin.abi_minor <= TENON_ABI_MINOR &&
             (plugin.device_class < TENON_CLASS_CUSTOM || plugin.device_class > TENON_CLASS_XPU)) {
    kit_record_failure(verdict, "descriptor", "device_class is %d, which is no TENON_CLASS_*",
                       plugin.device_class);
  } else if (plugin.driver) {
    check_slots(&driver, verdict);
  }
  if (!plugin.vendor || !*plugin.vendor || !plugin.version || !*plugin.version) {
    kit_warn(verdict, "the descriptor has no vendor or no version, which bug reports need");
  }
}

void kit_check_load(const kit_subject *subject) {
  const int64_t threads = kit_usage_now().threads;
  kit_session session;
  if (kit_session_load(&session, subject) && kit_usage_now().threads > threads) {
    kit_warn(subject->verdict, "load starts threads, which every program then pays for; start the "
                               "driver in count_devices");
  }
  kit_session_unload(&session);
}

void kit_check_float_mode(const kit_subject *subject) {
  const kit_library *library = kit_open_library(subject);
  if (!library) {
    return;
  }
  const uint64_t before = kit_float_mode();
  library->entry();
  const uint64_t after = kit_float_mode();
  kit_set_float_mode(before);
  if (library->mode != library->mode_before || after != before) {
    kit_record_failure(subject->verdict, "float-mode",
                       "loading it changed the floating-point mode from %#" PRIx64 " to %#" PRIx64
                       ", as linking with -ffast-math or -Ofast does",
                       before, after != before ? after : library->mode);
  } else if (library->was_loaded) {
    kit_record_outcome(subject->verdict, KIT_SKIPPED,
                       "this process had loaded it already; name its file, or drop --in-process");
  }
}

static bool check_description(kit_queue *queue) {
  const tenon_device_info *info = &queue->device->info;
  if (!memchr(info->name, 0, sizeof info->name) || !memchr(info->detail, 0, sizeof info->detail)) {
    return KIT_FAIL(queue->verdict, "descriptor", "the device's name or detail has no NUL");
  }
  if (info->alignment & (info->alignment - 1)) {
    return KIT_FAIL(queue->verdict, "descriptor",
                    "the device's alignment is %" PRIu64 ", but must be a power of two or 0",
                    info->alignment);
  }
  if (!info->name[0]) {
    kit_warn(queue->verdict, "the device has no name");
  }
  static const char *const names[] = {"tenon.no-such-table", "tenon.fault.no", "tenon.", ""};
  for (int i = 0; queue->driver->get_extension && i < KIT_LENGTH(names); i++) {
    kit_frame frame;
    const void *table = queue->driver->get_extension(kit_enter(&frame, queue), names[i]);
    kit_leave(&frame, "get_extension", TENON_OK);
    if (table) {
      return KIT_FAIL(queue->verdict, "descriptor",
                      "get_extension gave a table for '%s', which names none", names[i]);
    }
  }
  return true;
}

void kit_check_device(const kit_subject *subject) { kit_with_queue(subject, check_description); }
