/* Binding manifests. They are only parsed: no library is opened, and no function is called. */
#include "plugins/foreign/manifest.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  manifest *parsed = NULL;
  char message[256] = "";
  if (manifest_parse((const char *)data, size, &parsed, message, sizeof message) != TENON_OK) {
    REQUIRE(!parsed && strlen(message) > 0);
    return 0;
  }
  for (int i = 0; i < parsed->op_count; i++) {
    const tenon_schema *schema = &parsed->ops[i].schema;
    REQUIRE(*schema->name && *schema->dtypes);
    REQUIRE(schema->argument_count <= TENON_MAX_ARGUMENTS);
    REQUIRE(schema->output_count >= 1 && schema->output_count <= TENON_MAX_OUTPUTS);
  }
  manifest_destroy(parsed);
  return 0;
}
