#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "support/text.h"

static char written[8192];

static FILE *capture(void) {
  memset(written, 0, sizeof written);
  return fmemopen(written, sizeof written, "w");
}

#define ASSERT_WRITES(expected, function, ...)                                                     \
  do {                                                                                             \
    FILE *out = capture();                                                                         \
    function(out, __VA_ARGS__);                                                                    \
    fclose(out);                                                                                   \
    cr_assert_str_eq(written, expected);                                                           \
  } while (0)

Test(text, other_scripts_pass_unchanged) {
  static const char text[] = "é данные 数据 \xf0\x9f\x98\x80";
  ASSERT_WRITES(text, text_terminal, text);
  ASSERT_WRITES(text, text_xml, text);
}

Test(text, a_terminal_gets_no_control_character_and_no_invalid_sequence) {
  ASSERT_WRITES("\\x1b[2J\\x0d\\n\\t\\x7f", text_terminal, "\033[2J\r\n\t\x7f");
  ASSERT_WRITES("\\xc2\\x9b \\xe2\\x80\\xa8", text_terminal, "\xc2\x9b \xe2\x80\xa8");
  ASSERT_WRITES("\\xc0\\xaf \\xed\\xa0\\x80 \\xf4\\x90\\x80\\x80 \\xe2\\x82", text_terminal,
                "\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82");
  ASSERT_WRITES("", text_terminal, NULL);
}

Test(text, each_line_is_indented) {
  ASSERT_WRITES("> a\\x0d\n\n> b\n", text_terminal_lines, "> ", "a\r\n\nb");
  ASSERT_WRITES("a\n> b", text_terminal_hanging, "> ", "a\nb\n");
}

Test(text, json_and_xml_cannot_be_broken_out_of) {
  static const char text[] = "\"\\</script>&'\n\x01\xff";
  ASSERT_WRITES("\"\\\"\\\\\\u003c/script>&'\\n\\u0001\\ufffd\"", text_json, text);
  ASSERT_WRITES("&quot;\\&lt;/script&gt;&amp;&#39;&#10;\\x01\\xff", text_xml, text);
}

Test(text, a_shell_reads_back_every_byte) {
  char text[300] = "$(echo a) `echo b` ~ ", read_back[300] = "";
  for (size_t byte = 1, at = strlen(text); byte < 256; byte++) {
    text[at++] = (char)byte;
  }
  FILE *command = capture();
  fputs("printf %s ", command);
  text_shell(command, text);
  fclose(command);
  cr_assert_null(strchr(written, '\033'));
  FILE *shell = popen(written, "r");
  cr_assert_eq(fread(read_back, 1, sizeof read_back - 1, shell), strlen(text));
  cr_assert_eq(pclose(shell), 0);
  cr_assert_str_eq(read_back, text);
  ASSERT_WRITES("./a-b_c.so", text_shell, "./a-b_c.so");
  ASSERT_WRITES("''", text_shell, "");
}
