#include "loader/plugin.h"

#include "base/error.h"

tn_plugin *tn_finding_add(tenon_runtime *runtime, const char *path, const char *source) {
  tn_plugin *plugin = tn_arena_zeroed(&runtime->config.arena, sizeof *plugin);
  path = tn_arena_copy(&runtime->config.arena, path);
  if (!plugin || !path) {
    return NULL;
  }
  plugin->runtime = runtime;
  plugin->finding = (tenon_finding){
      sizeof plugin->finding, TENON_FOUND_FAILED, path, source, "", "", "", "", "", ""};
  tn_mutex_init(&plugin->start_lock);
  tn_plugin **end = &runtime->plugins;
  while (*end) {
    end = &(*end)->next;
  }
  *end = plugin;
  return plugin;
}

tenon_status tn_finding_reject(tn_plugin *plugin, int32_t outcome, const char *advice,
                               const char *format, ...) {
  char text[TN_MESSAGE_BYTES];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  const char *reason = tn_arena_copy(&plugin->runtime->config.arena, text);
  plugin->finding.outcome = outcome;
  plugin->finding.advice = advice;
  plugin->finding.reason = reason ? reason : "";
  return reason ? TENON_OK : tn_no_memory();
}

tenon_status tn_finding_note(tn_plugin *plugin, const char *format, ...) {
  const char *notes = plugin->finding.notes;
  if (strlen(notes) > TN_MESSAGE_BYTES) {
    return TENON_OK;
  }
  tn_text line;
  va_list values;
  va_start(values, format);
  vsnprintf(line.chars, sizeof line.chars, format, values);
  va_end(values);
  const bool last = strlen(notes) + 1 + strlen(line.chars) > TN_MESSAGE_BYTES;
  notes = tn_arena_format(&plugin->runtime->config.arena, "%s%s%s%s", notes, notes[0] ? "\n" : "",
                          line.chars, last ? "\n(any further notes are left out)" : "");
  if (!notes) {
    return tn_no_memory();
  }
  plugin->finding.notes = notes;
  return TENON_OK;
}

tn_text tn_failures_text(const tenon_runtime *runtime) {
  tn_text text = {""};
  for (const tn_plugin *plugin = runtime->plugins; plugin; plugin = plugin->next) {
    if (plugin->finding.outcome == TENON_FOUND_FAILED) {
      tn_text_add(&text, "\n  %s did not load: %s", plugin->finding.path, plugin->finding.reason);
    }
  }
  return text;
}

tn_plugin *tn_plugin_named(const tenon_runtime *runtime, tn_word name) {
  tn_plugin *plugin = runtime->plugins;
  while (plugin && !(tn_plugin_is_loaded(plugin) && tn_word_is(name, plugin->finding.name))) {
    plugin = plugin->next;
  }
  return plugin;
}

const tenon_finding *tenon_finding_at(const tenon_runtime *runtime, size_t index) {
  const tn_plugin *plugin = runtime ? runtime->plugins : NULL;
  for (; plugin && index; index--) {
    plugin = plugin->next;
  }
  return plugin ? &plugin->finding : NULL;
}

const tenon_finding *tenon_backend_at(const tenon_runtime *runtime, size_t index) {
  for (const tn_plugin *plugin = runtime ? runtime->plugins : NULL; plugin; plugin = plugin->next) {
    if (plugin->slots && index-- == 0) {
      return &plugin->finding;
    }
  }
  return NULL;
}
