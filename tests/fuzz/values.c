/* Command lines: an op's name, then one name=value word on each line. No file is read. */
#include "cli/arguments.h"
#include "fuzz.h"
#include "support/text.h"

static void check_escapes(const char *text) {
  char *written = NULL;
  size_t length = 0;
  FILE *stream = open_memstream(&written, &length);
  text_terminal(stream, text);
  text_json(stream, text);
  text_xml(stream, text);
  text_shell(stream, text);
  fclose(stream);
  for (size_t i = 0; i < length; i++) {
    REQUIRE((unsigned char)written[i] >= ' ' && written[i] != 0x7f);
  }
  free(written);
}

static void parse_as_every_kind(const char *text) {
  for (int32_t kind = TENON_KIND_SCALAR; kind <= TENON_KIND_DTYPE; kind++) {
    tenon_value value = {0};
    bool ok = tenon_value_parse(kind, text, &value) == TENON_OK;
    REQUIRE(value.kind == (ok ? kind : TENON_KIND_NONE));
    for (size_t d = 0; value.kind == TENON_KIND_SCALAR && tenon_dtype_at(d); d++) {
      tenon_scalar cast;
      if (tenon_scalar_cast(value.as.scalar, tenon_dtype_at(d), &cast) == TENON_OK) {
        REQUIRE(cast.dtype == tenon_dtype_at(d));
      }
    }
    tenon_value_release(&value);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  enum { MOST_WORDS = 32 };
  char *text = fuzz_text(data, size), *rest = text, *words[MOST_WORDS];
  const char *op = strsep(&rest, "\n");
  int count = 0;
  while (rest && count < MOST_WORDS) {
    char *word = words[count++] = strsep(&rest, "\n");
    parse_as_every_kind(strchr(word, '=') ? strchr(word, '=') + 1 : word);
    check_escapes(word);
  }
  arguments parsed = {0};
  if (tenon_op_find(fuzz_runtime(), op, &parsed.op) == TENON_OK) {
    problem why = {""};
    REQUIRE(arguments_parse(&parsed, words, count, &why) || *why.text);
    arguments_release(&parsed);
  }
  free(text);
  return 0;
}
