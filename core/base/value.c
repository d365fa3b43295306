#include "base/value.h"

#include <errno.h>
#include <locale.h>
#include <math.h>

#include "base/error.h"

const char *tn_kind_text(int32_t kind) {
  static const char *const texts[] = {"nothing",         "a tensor", "a tensor list",
                                      "a SelectedRows",  "a scalar", "an integer",
                                      "an integer list", "a string", "a dtype"};
  return kind >= 0 && (size_t)kind < TN_COUNT(texts) ? texts[kind] : "of an unknown kind";
}

static bool is_signed(tn_word word) {
  return word.length && (word.chars[0] == '-' || word.chars[0] == '+');
}

static bool is_integer_text(tn_word word) {
  for (int i = is_signed(word); i < word.length; i++) {
    if (word.chars[i] < '0' || word.chars[i] > '9') {
      return false;
    }
  }
  return word.length > is_signed(word);
}

bool tn_parse_int(tn_word word, int64_t *out_number) {
  if (!is_integer_text(word)) {
    return false;
  }
  const int sign = word.chars[0] == '-' ? -1 : 1;
  int64_t number = 0;
  for (int i = is_signed(word); i < word.length; i++) {
    if (__builtin_mul_overflow(number, 10, &number) ||
        __builtin_add_overflow(number, sign * (word.chars[i] - '0'), &number)) {
      return false;
    }
  }
  *out_number = number;
  return true;
}

/* Returns how many characters the number took. The host's locale may use a decimal comma. */
static int read_real(tn_word word, double *out_number) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain) {
    return 0;
  }
  char *end;
  *out_number = strtod_l(word.chars, &end, plain);
  freelocale(plain);
  return end - word.chars > word.length ? 0 : (int)(end - word.chars);
}

bool tn_parse_real(tn_word word, double *out_number) {
  return word.length && read_real(word, out_number) == word.length;
}

/* Drops one pair of brackets from around the word, if it has them. */
static tn_word unwrapped(tn_word word, char open, char close) {
  if (word.length >= 2 && word.chars[0] == open && word.chars[word.length - 1] == close) {
    return (tn_word){word.chars + 1, word.length - 2};
  }
  return word;
}

static tn_word after(tn_word word, int count) {
  while (count < word.length && (word.chars[count] == ' ' || word.chars[count] == '\t')) {
    count++;
  }
  return (tn_word){word.chars + count, word.length - count};
}

/* Reads "2j", "-j" or "+ 2j". */
static bool read_imaginary(tn_word word, double *out_number) {
  const tn_word rest = after(word, is_signed(word));
  double magnitude = 1;
  const int taken = tn_word_is(rest, "j") || is_signed(rest) ? 0 : read_real(rest, &magnitude);
  *out_number = is_signed(word) && word.chars[0] == '-' ? -magnitude : magnitude;
  return tn_word_is(after(rest, taken), "j");
}

static bool parse_uint64(tn_word word, uint64_t *out_number) {
  errno = 0;
  *out_number = strtoull(word.chars, NULL, 10);
  return is_integer_text(word) && word.chars[0] != '-' && !errno;
}

static tenon_status parse_scalar(const char *text, tenon_scalar *out_scalar) {
  const tn_word word = unwrapped(tn_word_of(text), '(', ')');
  int64_t integer;
  uint64_t large;
  double real = 0;
  double imaginary;
  if (tn_word_is(word, "true") || tn_word_is(word, "false")) {
    *out_scalar = tenon_scalar_int(tn_word_is(word, "true"));
  } else if (tn_parse_int(word, &integer) && (integer || word.chars[0] != '-')) {
    *out_scalar = tenon_scalar_int(integer);
  } else if (parse_uint64(word, &large)) {
    *out_scalar = (tenon_scalar){TENON_UINT64, .as.int64 = (int64_t)large};
  } else if (tn_parse_real(word, &real)) {
    /* An integer just below int64's range must not round into it. */
    const bool rounded_in = real == -0x1p63 && is_integer_text(word);
    *out_scalar = tenon_scalar_float(rounded_in ? nextafter(real, -INFINITY) : real);
  } else if (read_imaginary(word, &imaginary)) {
    *out_scalar = tenon_scalar_complex(0, imaginary);
  } else {
    const int taken = read_real(word, &real);
    const tn_word rest = after(word, taken);
    if (!taken || !is_signed(rest) || !read_imaginary(rest, &imaginary)) {
      return tn_invalid("'%.100s' is not a number such as 2, -0.5, 1e3, inf, nan, 1+2j or true",
                        text);
    }
    *out_scalar = tenon_scalar_complex(real, imaginary);
  }
  return TENON_OK;
}

static tenon_status parse_integer(tn_word word, int64_t *out_number) {
  if (!tn_parse_int(word, out_number)) {
    return tn_invalid("'%.*s' is not an integer%s", word.length > 100 ? 100 : word.length,
                      word.chars, is_integer_text(word) ? " that int64 can hold" : "");
  }
  return TENON_OK;
}

/* Commas or spaces separate the entries, and the last may have a comma after it, as in "(3,)". */
static tenon_status read_ints(tn_word rest, int64_t *items, int64_t *out_count) {
  int64_t count = 0;
  for (rest = after(rest, 0); rest.length; count++) {
    tn_word entry = {rest.chars, 0};
    while (entry.length < rest.length && !strchr(", \t", rest.chars[entry.length])) {
      entry.length++;
    }
    if (count == TENON_MAX_LIST) {
      return tn_invalid("the list has more than %d entries, which is the limit", TENON_MAX_LIST);
    }
    int64_t number;
    if (parse_integer(entry, items ? &items[count] : &number) != TENON_OK) {
      return tn_invalid("entry %lld of the list: %s", (long long)count, tenon_last_error());
    }
    rest = after(rest, entry.length);
    rest = after(rest, rest.length && rest.chars[0] == ',');
  }
  *out_count = count;
  return TENON_OK;
}

static tenon_status parse_ints(const char *text, tenon_ints *out_ints) {
  const tn_word list = unwrapped(unwrapped(tn_word_of(text), '[', ']'), '(', ')');
  if (!tn_word_of(text).length) {
    return tn_invalid("'' is not an integer list; write [] for an empty one");
  }
  TN_TRY(read_ints(list, NULL, &out_ints->count));
  int64_t *items = malloc((size_t)(out_ints->count + 1) * sizeof *items);
  if (!items) {
    return tn_no_memory();
  }
  read_ints(list, items, &out_ints->count);
  out_ints->items = items;
  return TENON_OK;
}

tenon_status tenon_value_parse(int32_t kind, const char *text, tenon_value *out_value) {
  TN_REQUIRE(text);
  TN_REQUIRE(out_value);
  tenon_value value = {.kind = kind};
  switch (kind) {
  case TENON_KIND_SCALAR: TN_TRY(parse_scalar(text, &value.as.scalar)); break;
  case TENON_KIND_INT:
    value.as.integer = tn_word_is(tn_word_of(text), "true");
    if (!value.as.integer && !tn_word_is(tn_word_of(text), "false")) {
      TN_TRY(parse_integer(tn_word_of(text), &value.as.integer));
    }
    break;
  case TENON_KIND_INT_LIST: TN_TRY(parse_ints(text, &value.as.ints)); break;
  case TENON_KIND_DTYPE: TN_TRY(tenon_dtype_parse(text, &value.as.dtype)); break;
  case TENON_KIND_STRING:
    value.as.string = strdup(text);
    if (!value.as.string) {
      return tn_no_memory();
    }
    break;
  default: return tn_invalid("%s cannot be written as text", tn_kind_text(kind));
  }
  *out_value = value;
  return TENON_OK;
}

void tn_attribute_free(const tenon_value *value) {
  if (value->kind == TENON_KIND_INT_LIST) {
    free((void *)value->as.ints.items);
  } else if (value->kind == TENON_KIND_STRING) {
    free((void *)value->as.string);
  }
}
