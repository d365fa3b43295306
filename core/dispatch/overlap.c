#include "dispatch/overlap.h"

#include "dispatch/arguments.h"

static int compare_places(const tenon_tensor *a, uint64_t a_at, const tenon_tensor *b,
                          uint64_t b_at) {
  const uintptr_t first[] = {(uintptr_t)a->span.space, a->span.space ? (uintptr_t)a->device : 0};
  const uintptr_t second[] = {(uintptr_t)b->span.space, b->span.space ? (uintptr_t)b->device : 0};
  for (size_t i = 0; i < TN_COUNT(first); i++) {
    if (first[i] != second[i]) {
      return first[i] < second[i] ? -1 : 1;
    }
  }
  return (a_at > b_at) - (a_at < b_at);
}

static int by_start(const void *left, const void *right) {
  const tenon_tensor *a = (*(tn_operand *const *)left)->given;
  const tenon_tensor *b = (*(tn_operand *const *)right)->given;
  return compare_places(a, a->span.low, b, b->span.low);
}

static tenon_status refuse(const tn_operand *output, const tn_operand *other) {
  const char *allowed = output->param->spec.in_place;
  return tn_invalid("the supplied %s overlaps %s, but it must have memory of its own%s%s",
                    tn_operand_name(output).chars, tn_operand_name(other).chars,
                    allowed ? " or be exactly " : "", allowed ? allowed : "");
}

static bool is_same_view(const tenon_tensor *a, const tenon_tensor *b) {
  return a->span.low == b->span.low && a->span.high == b->span.high &&
         tn_has_shape(&a->view, b->view.rank, b->shape) &&
         memcmp(a->strides, b->strides, (size_t)a->view.rank * sizeof *a->strides) == 0;
}

/* Whether the output may be this input, if the two are the same elements. */
static bool may_replace(const tn_call *call, const tn_operand *output, const tn_operand *input) {
  const int32_t allowed = output->param->in_place;
  return (input->param->spec.flags & TENON_PARAM_BROADCAST) ||
         (allowed >= 0 && call->input_of[allowed] == input);
}

static tenon_status check_pair(const tn_call *call, tn_operand *output, tn_operand *input) {
  const tenon_tensor *written = output->given;
  const tenon_tensor *read = input->given;
  const bool broadcasts = input->param->spec.flags & TENON_PARAM_BROADCAST;
  if (read->dense && may_replace(call, output, input) &&
      (broadcasts ? is_same_view(written, read)
                  : written->span.low == read->span.low && written->span.high == read->span.high)) {
    output->same_as = input;
  } else if (!read->dense || broadcasts) {
    input->needs_copy = true;
  } else {
    return refuse(output, input);
  }
  return TENON_OK;
}

/* `sorted` holds disjoint outputs in order, so thousands of tensors need no more than a search. */
static tenon_status check_input(const tn_call *call, tn_operand *input, tn_operand **sorted,
                                size_t count) {
  const tenon_tensor *read = input->given;
  size_t low = 0;
  for (size_t high = count; high - low > 1;) {
    const size_t middle = low + (high - low) / 2;
    const tenon_tensor *written = sorted[middle]->given;
    *(compare_places(written, written->span.low, read, read->span.low) <= 0 ? &low : &high) =
        middle;
  }
  for (size_t i = low; i < count && i < low + 2; i++) {
    if (tn_tensors_overlap(sorted[i]->given, read)) {
      TN_TRY(check_pair(call, sorted[i], input));
    }
  }
  return TENON_OK;
}

tenon_status tn_check_overlaps(tn_call *call) {
  tn_operand **sorted = tn_arena_take(&call->arena, call->outputs.count * sizeof *sorted);
  if (!sorted) {
    return tn_no_memory();
  }
  size_t count = 0;
  for (tn_operand *output = call->outputs.first; output; output = output->next) {
    if (output->given && output->given->dense && output->given->view.count) {
      sorted[count++] = output;
    }
  }
  if (count > 1) {
    qsort(sorted, count, sizeof *sorted, by_start);
  }
  for (size_t i = 1; i < count; i++) {
    if (tn_tensors_overlap(sorted[i]->given, sorted[i - 1]->given)) {
      return refuse(sorted[i], sorted[i - 1]);
    }
  }
  for (tn_operand *input = call->inputs.first; count && input; input = input->next) {
    if (!(input->param->spec.flags & TENON_PARAM_SHAPE_ONLY) && !input->own) {
      TN_TRY(check_input(call, input, sorted, count));
    }
  }
  return TENON_OK;
}

bool tn_can_write_through(const tn_call *call, tn_operand *output) {
  const tenon_tensor *written = output->given;
  if (output->param->spec.kind != TENON_KIND_TENSOR || tn_overlaps_itself(&written->view)) {
    return false;
  }
  for (const tn_operand *other = call->outputs.first; other; other = other->next) {
    if (other != output && other->given && tn_tensors_overlap(other->given, written)) {
      return false;
    }
  }
  tn_operand *same = NULL;
  for (tn_operand *input = call->inputs.first; input; input = input->next) {
    if (input->own || (input->param->spec.flags & TENON_PARAM_SHAPE_ONLY) ||
        !tn_tensors_overlap(input->given, written)) {
      continue;
    }
    if (!may_replace(call, output, input) || !is_same_view(input->given, written)) {
      return false;
    }
    same = input;
  }
  output->same_as = same;
  return true;
}
