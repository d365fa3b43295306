#include "common/utf8.h"

#include <iconv.h>
#include <string.h>

tn_character tn_utf8_decode(const char *text) {
  uint32_t code = (unsigned char)*text;
  if (code < 0x80) {
    return (tn_character){code, 1};
  }
  char *in = (char *)text, *out = (char *)&code;
  size_t in_left = strnlen(text, 4), out_left = sizeof code;
  iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
  if ((intptr_t)decoder != -1) {
    iconv(decoder, &in, &in_left, &out, &out_left);
    iconv_close(decoder);
  }
  return out_left || code >= TN_UTF8_INVALID ? (tn_character){TN_UTF8_INVALID, 1}
                                             : (tn_character){code, (int)(in - text)};
}

bool tn_is_printable(uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool breaks_or_reorders =
      (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return !control && !breaks_or_reorders && code != 0xfffe && code != 0xffff &&
         code != TN_UTF8_INVALID;
}
