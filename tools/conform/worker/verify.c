/* Compares a region with what it should hold, and says what the first difference means. */
#include <inttypes.h>
#include <math.h>

#include "../cases/sums.h"
#include "region.h"

static kit_text name_of(const kit_value *value, const kit_tensor *tensor) {
  kit_text name;
  if (value->kind == TENON_KIND_TENSOR_LIST) {
    snprintf(name.text, sizeof name.text, "%s[%td]", value->name, tensor - value->tensors);
  } else {
    snprintf(name.text, sizeof name.text, "%s%s", value->name,
             value->kind == TENON_KIND_SELECTED_ROWS ? ".value" : "");
  }
  return name;
}

static kit_text name_of_piece(const kit_piece *piece) {
  return piece->result ? name_of(piece->result_value, piece->result)
                       : name_of(piece->value, piece->tensor);
}

static kit_text position_in(const kit_tensor *tensor, int64_t index) {
  int64_t shape[TENON_MAX_RANK], position[TENON_MAX_RANK];
  kit_tiled_shape(tensor, shape);
  for (int32_t axis = tensor->rank - 1; axis >= 0; index /= shape[axis--]) {
    position[axis] = index % shape[axis];
  }
  return kit_list_text(tensor->rank, position);
}

static bool report_guard(const kit_region *region, const kit_piece *next, int64_t byte,
                         kit_verdict *verdict) {
  const int64_t size = kit_region_element_size(region);
  const bool before = next == region->pieces;
  const kit_piece *piece = before ? next : next - 1;
  const int64_t distance =
      before ? piece->start * size - byte : byte - (piece->start + piece->length) * size + 1;
  return KIT_FAIL(verdict, "out-of-bounds", "byte %" PRId64 " %s of %s was written", distance,
                  before ? "before the start" : "past the end", name_of_piece(piece).text);
}

static bool report_result(const kit_region *region, const kit_piece *piece, int64_t index,
                          int64_t part, const uint8_t *actual, kit_verdict *verdict) {
  const kit_tensor *result = piece->result;
  const int64_t size = kit_region_element_size(region);
  const uint8_t *expected = (const uint8_t *)result->data + index % result->count * size;
  bool poisoned = !piece->before;
  for (int64_t byte = 0; byte < size; byte++) {
    poisoned &= actual[byte] == region->guard || actual[byte] == expected[byte];
  }
  char range[96] = "";
  if (result->rules && result->rules[part] != KIT_RULE_BITS) {
    const kit_format *format = &result->format;
    const double low = kit_to_double(format, kit_load(result->low, format->bytes, part));
    const double high = kit_to_double(format, kit_load(result->high, format->bytes, part));
    if (low < high) {
      snprintf(range, sizeof range, " (or from %.17g to %.17g)", low, high);
    }
  }
  return KIT_FAIL(verdict, poisoned ? "unwritten" : "wrong-value",
                  "%s%s: expected %s%s, actual %s%s", name_of_piece(piece).text,
                  position_in(result, index).text, kit_element_text(result->dtype, expected).text,
                  range, kit_element_text(result->dtype, actual).text,
                  poisoned ? ", which is the poison that was there before the call" : "");
}

/* An element of an output differs from `after`, which a sum may. */
static bool judge_result(const kit_region *region, const kit_piece *piece, int64_t index,
                         const uint8_t *actual, kit_run *run) {
  const kit_tensor *result = piece->result;
  const kit_format *format = &result->format;
  const int64_t place = index < piece->period ? index : index % piece->period;
  const int64_t element = piece->element_at ? piece->element_at[place] : place;
  const int64_t shown = piece->element_at ? element : index;
  if (element < 0) {
    return KIT_FAIL(run->verdict, "out-of-bounds", "a gap between the elements of %s was written",
                    name_of_piece(piece).text);
  }
  for (int side = 0; side < format->parts; side++) {
    const int64_t part = element * format->parts + side;
    const uint64_t bits = kit_load(actual, format->bytes, side);
    const uint64_t earlier = kit_load(piece->after, format->bytes, place * format->parts + side);
    if (!kit_accepts(result, part, bits)) {
      return report_result(region, piece, shown, part, actual, run->verdict);
    }
    if (bits == earlier || run->may_differ ||
        (isnan(kit_to_double(format, bits)) && isnan(kit_to_double(format, earlier)))) {
      continue;
    }
    if (index >= piece->period) {
      run->digest += kit_random_start(bits, (uint64_t)(2 * index + side)).state;
    } else if (run->number == 0) {
      kit_store(piece->after, format->bytes, place * format->parts + side, bits);
    } else {
      const uint8_t *first = (uint8_t *)piece->after + place * kit_region_element_size(region);
      return KIT_FAIL(run->verdict, "unstable", "%s%s: expected %s as in the first run, actual %s",
                      name_of_piece(piece).text, position_in(result, shown).text,
                      kit_element_text(result->dtype, first).text,
                      kit_element_text(result->dtype, actual).text);
    }
  }
  return true;
}

static bool report_change(const kit_piece *piece, int64_t index, const uint8_t *expected,
                          const uint8_t *actual, kit_verdict *verdict) {
  const kit_tensor *tensor = piece->tensor;
  return KIT_FAIL(verdict, piece->result ? "early-write" : "input-changed",
                  "%s%s was changed%s: expected %s, actual %s", name_of_piece(piece).text,
                  tensor->layout ? "" : position_in(tensor, index).text,
                  piece->result ? " by a call that did not go ahead" : "",
                  kit_element_text(tensor->dtype, expected).text,
                  kit_element_text(tensor->dtype, actual).text);
}

static bool judge_chunk(const kit_region *region, kit_run *run, kit_expectation expectation,
                        int64_t first, int64_t count, const uint8_t *expected,
                        const uint8_t *actual) {
  const int64_t size = kit_region_element_size(region);
  const kit_piece *piece = region->pieces, *end = piece + region->piece_count;
  for (int64_t byte = 0; byte < count * size; byte++) {
    if (expected[byte] == actual[byte]) {
      continue;
    }
    const int64_t i = byte / size, at = first + i;
    while (piece < end && at >= piece->start + piece->length) {
      piece++;
    }
    if (piece == end || at < piece->start) {
      return report_guard(region, piece, first * size + byte, run->verdict);
    }
    if (!piece->result || expectation == KIT_EXPECT_NO_CHANGE) {
      return report_change(piece, at - piece->start, expected + i * size, actual + i * size,
                           run->verdict);
    }
    if (expectation == KIT_EXPECT_RESULTS &&
        !judge_result(region, piece, at - piece->start, actual + i * size, run)) {
      return false;
    }
    byte = (i + 1) * size - 1;
  }
  return true;
}

/* Ends the chunk with the first tile of a sum, so that later tiles are compared with its bits. */
static int64_t chunk_length(const kit_region *region, int64_t first) {
  const kit_piece *piece = region->pieces;
  const int64_t most = kit_min(KIT_CHUNK / kit_region_element_size(region), region->length - first);
  const bool repeats_sums = piece->result && piece->result->rules && piece->length > piece->period;
  const int64_t left = piece->start + piece->period - first;
  return repeats_sums && left > 0 ? kit_min(most, left) : most;
}

bool kit_region_verify(const kit_region *region, kit_run *run, kit_expectation expectation) {
  const int64_t size = kit_region_element_size(region);
  uint8_t *expected = run->buffers;
  for (int64_t first = 0, count; first < region->length; first += count) {
    count = chunk_length(region, first);
    uint8_t *actual = region->address ? region->address + first * size : run->buffers + KIT_CHUNK;
    kit_tick();
    if (!region->address) {
      /* A copy that falls short must not find the right bytes left over. */
      memset(actual, ~region->guard ^ 1, (size_t)(count * size));
      tenon_tensor *chunk = NULL;
      const bool failed = tenon_tensor_view(region->base, first, 1, &count, NULL, &chunk) ||
                          tenon_tensor_read(chunk, actual, (size_t)(count * size));
      tenon_tensor_release(chunk);
      if (failed) {
        /* The core does not show what a failed kernel wrote. */
        return (expectation == KIT_EXPECT_ANY_RESULTS && region->pieces->result) ||
               KIT_FAIL(run->verdict, "error", "reading %s: %s", name_of_piece(region->pieces).text,
                        tenon_last_error());
      }
    }
    kit_region_render(region, expectation != KIT_EXPECT_NO_CHANGE, first, count, expected);
    if (memcmp(expected, actual, (size_t)(count * size)) != 0 &&
        !judge_chunk(region, run, expectation, first, count, expected, actual)) {
      return false;
    }
  }
  return true;
}
