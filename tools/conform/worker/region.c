#include "region.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LEADING_GUARD = 512, TRAILING_GUARD = 4096, GAP = 0xee };

/* Lists the axes from the densest. Half the time only neighbours change places, as in a batch of
 * transposed matrices. */
static void order_axes(const kit_tensor *tensor, kit_random *random, int32_t *axes) {
  const bool swaps_last = kit_below(random, 2);
  for (int32_t i = 0; i < tensor->rank; i++) {
    const int64_t other = tensor->layout != KIT_LAYOUT_SHUFFLED ? i
                          : swaps_last                          ? i - (i == 1)
                                                                : kit_between(random, 0, i);
    axes[i] = axes[other];
    axes[other] = tensor->layout == KIT_LAYOUT_TRANSPOSED ? i : tensor->rank - 1 - i;
  }
}

static void choose_strides(kit_piece *piece, int64_t seed, kit_random random) {
  const kit_tensor *tensor = piece->tensor;
  const int layout = tensor->layout;
  const bool variant = seed % 2, shuffles = layout == KIT_LAYOUT_SHUFFLED;
  int32_t axes[TENON_MAX_RANK] = {0};
  order_axes(tensor, &random, axes);
  /* Gaps lie between all the elements, or only between rows. */
  int64_t step = layout == KIT_LAYOUT_GAPS && (variant || tensor->rank == 1) ? 2 : 1;
  for (int32_t i = 0; i < tensor->rank; i++) {
    const int32_t axis = axes[i];
    if ((layout == KIT_LAYOUT_BROADCAST && axis == 0) ||
        (layout == KIT_LAYOUT_REPEATED && i == 0)) {
      continue;
    }
    const int64_t choice = shuffles ? kit_below(&random, 6) : -1;
    const bool backward = choice == 0 || (layout == KIT_LAYOUT_REVERSED && (variant || axis == 0));
    piece->strides[axis] = backward ? -step : step;
    piece->origin += backward ? step * (tensor->shape[axis] - 1) : 0;
    step =
        step * tensor->shape[axis] + (choice > 3 || (layout == KIT_LAYOUT_GAPS && i == 0) ? 3 : 0);
  }
  piece->period = piece->length = step;
}

static int64_t place_of(const kit_piece *piece, int64_t index) {
  const kit_tensor *tensor = piece->tensor;
  int64_t place = piece->origin;
  for (int32_t axis = tensor->rank - 1; axis >= 0; index /= tensor->shape[axis--]) {
    place += index % tensor->shape[axis] * piece->strides[axis];
  }
  return place;
}

/* The piece's stretch with these elements in it, or NULL. */
static void *scatter(kit_call *call, const kit_piece *piece, const kit_tensor *tensor) {
  const size_t size = tenon_dtype_size(tensor->dtype);
  kit_tensor image = *tensor;
  image.data = kit_call_allocate(call, piece->length, size);
  if (!image.data) {
    return NULL;
  }
  memset(image.data, GAP, (size_t)piece->length * size);
  for (int64_t i = 0; i < tensor->count; i++) {
    kit_set(&image, place_of(piece, i), tensor->data, i);
  }
  return image.data;
}

static bool scatter_result(kit_call *call, kit_piece *piece) {
  const size_t size = tenon_dtype_size(piece->result->dtype);
  piece->after = scatter(call, piece, piece->result);
  piece->element_at = kit_call_allocate(call, piece->length, sizeof *piece->element_at);
  void *poison = piece->before ? NULL : kit_call_allocate(call, piece->length, size);
  if (!kit_ready(call)) {
    return false;
  }
  piece->before = poison ? memset(poison, GAP, (size_t)piece->length * size) : piece->before;
  memset(piece->element_at, 0xff, (size_t)piece->length * sizeof *piece->element_at);
  for (int64_t i = 0; i < piece->result->count; i++) {
    piece->element_at[place_of(piece, i)] = i;
  }
  return true;
}

bool kit_piece_of_input(kit_call *call, kit_piece *piece, const kit_value *value, int64_t index) {
  const kit_tensor *tensor = &value->tensors[index];
  *piece = (kit_piece){.tensor = tensor, .value = value, .before = tensor->data};
  piece->after = tensor->data;
  piece->period = tensor->count;
  piece->length = tensor->count * tensor->tiles;
  if (tensor->layout != KIT_LAYOUT_DENSE) {
    choose_strides(piece, call->test->seed, (kit_random){kit_random_next(&call->random)});
    piece->before = piece->after = scatter(call, piece, tensor);
  }
  return kit_ready(call);
}

bool kit_piece_of_output(kit_call *call, kit_piece *piece, const kit_value *value, int64_t index) {
  const kit_tensor *result = &value->tensors[index];
  if (!value->in_place) {
    kit_piece_of_input(call, piece, value, index);
    piece->before = NULL;
  }
  piece->result = result;
  piece->result_value = value;
  if (result->layout != KIT_LAYOUT_DENSE) {
    return scatter_result(call, piece);
  }
  piece->after = result->data;
  if (result->rules) {
    piece->after = kit_call_allocate(call, kit_tensor_bytes(result), 1);
    if (piece->after) {
      memcpy(piece->after, result->data, (size_t)kit_tensor_bytes(result));
    }
  }
  return piece->after != NULL;
}

void kit_region_render(const kit_region *region, bool after, int64_t first, int64_t count,
                       uint8_t *to) {
  const int64_t size = kit_region_element_size(region), end = first + count;
  int64_t at = first;
  for (int64_t i = 0; i < region->piece_count && at < end; i++) {
    const kit_piece *piece = &region->pieces[i];
    const uint8_t *image = after ? piece->after : piece->before;
    const int64_t stop = kit_min(end, piece->start + piece->length);
    if (!image || stop <= kit_max(at, piece->start)) {
      continue;
    }
    if (at < piece->start) {
      memset(to + (at - first) * size, region->guard, (size_t)((piece->start - at) * size));
      at = piece->start;
    }
    while (at < stop) {
      const int64_t phase = (at - piece->start) % piece->period;
      const int64_t run = kit_min(piece->period - phase, stop - at);
      memcpy(to + (at - first) * size, image + phase * size, (size_t)(run * size));
      at += run;
    }
  }
  memset(to + (at - first) * size, region->guard, (size_t)((end - at) * size));
}

static void lay_out(kit_region *region, const kit_run *run) {
  const kit_case *test = run->test;
  const int64_t size = kit_region_element_size(region);
  const bool is_output = region->pieces->result != NULL;
  int64_t edge = run->shifted || region->pieces->length == 0 ? KIT_EDGE_NONE : test->edge;
  edge = is_output && edge == KIT_EDGE_END ? KIT_EDGE_NONE : edge;
  /* Each region gets an offset of its own, so that no two are aligned alike. */
  int64_t offset = is_output ? test->out_offset : test->offset;
  offset += (offset ? region->ordinal % 3 : 0) + (run->shifted ? 1 + 2 * is_output : 0);
  int64_t at = edge == KIT_EDGE_START ? 0 : LEADING_GUARD / size + offset;
  for (int64_t i = 0; i < region->piece_count; i++) {
    at += i ? 1 + i % 3 : 0;
    region->pieces[i].start = at;
    at += region->pieces[i].length;
  }
  region->length = at + (edge == KIT_EDGE_END ? 0 : TRAILING_GUARD / size);
  /* An input's guards read as NaNs, bad indices and huge numbers. An output's poison is large and
   * of either sign, so that it shows in a sum, a maximum or a minimum. */
  static const uint8_t guards[2][2] = {{0xff, 0x7b}, {0xda, 0x65}};
  region->guard = guards[is_output][run->number % 2];
  region->edge = is_output ? KIT_EDGE_NONE : edge;
}

typedef struct fence {
  void *address;
  size_t bytes;
} fence;

static void remove_fence(void *user_data) {
  fence *mapping = user_data;
  munmap(mapping->address, mapping->bytes);
  free(mapping);
}

/* Host memory between two pages that fault when read, touching one of them. */
static bool allocate_fenced(kit_region *region, const kit_run *run) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  const size_t bytes = (size_t)(region->length * kit_region_element_size(region));
  const size_t open = (bytes + page - 1) / page * page;
  fence *mapping = malloc(sizeof *mapping);
  uint8_t *address =
      mapping ? mmap(NULL, open + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
              : MAP_FAILED;
  if (address == MAP_FAILED) {
    free(mapping);
    return false;
  }
  *mapping = (fence){address, open + 2 * page};
  const tenon_buffer buffer = {.struct_size = sizeof buffer,
                               .dtype = region->pieces->tensor->dtype,
                               .rank = 1,
                               .shape = &region->length,
                               .data = address + page +
                                       (region->edge == KIT_EDGE_END ? open - bytes : 0),
                               .release = remove_fence,
                               .user_data = mapping};
  if (mprotect(address + page, open, PROT_READ | PROT_WRITE) != 0 ||
      tenon_tensor_wrap(run->device, &buffer, &region->base) != TENON_OK) {
    remove_fence(mapping);
    return false;
  }
  return true;
}

tenon_status kit_region_fill(const kit_region *region, const kit_run *run, bool zeros) {
  const int64_t size = kit_region_element_size(region);
  tenon_status status = TENON_OK;
  for (int64_t first = 0; !status && first < region->length; first += KIT_CHUNK / size) {
    const int64_t count = kit_min(KIT_CHUNK / size, region->length - first);
    kit_tick();
    uint8_t *to = region->address ? region->address + first * size : run->buffers;
    kit_region_render(region, false, first, count, to);
    memset(to, 0, zeros ? (size_t)(count * size) : 0);
    if (!region->address) {
      tenon_tensor *chunk = NULL;
      status = tenon_tensor_view(region->base, first, 1, &count, NULL, &chunk);
      status = status ? status : tenon_tensor_write(chunk, run->buffers, (size_t)(count * size));
      tenon_tensor_release(chunk);
    }
  }
  return status;
}

static tenon_status allocate_together(kit_region *regions, int64_t count, const kit_run *run) {
  int64_t at = run->test->skip << 20, bytes = at;
  for (const kit_region *region = regions; region < regions + count; region++) {
    bytes += (region->length + 1) * kit_region_element_size(region);
  }
  tenon_tensor *block = NULL;
  kit_tick_slow();
  tenon_status status = tenon_tensor_create(run->device, TENON_UINT8, 1, &bytes, &block);
  for (kit_region *region = regions; !status && region < regions + count; region++) {
    const int64_t size = kit_region_element_size(region);
    at = (at + size - 1) / size * size;
    status = tenon_tensor_view_as(block, at, region->pieces->tensor->dtype, 1, &region->length,
                                  NULL, &region->base);
    at += region->length * size;
  }
  tenon_tensor_release(block);
  return status;
}

static tenon_status place(kit_region *region, kit_run *run) {
  const bool on_host = tenon_device_describe(run->device)->flags & TENON_DEVICE_HOST_MEMORY;
  const bool has_base =
      region->base || (region->edge != KIT_EDGE_NONE && on_host &&
                       region->length * kit_region_element_size(region) < KIT_CHUNK &&
                       tenon_device_backend(run->device)->device_class == TENON_CLASS_CPU &&
                       allocate_fenced(region, run));
  tenon_status status = has_base ? TENON_OK
                                 : tenon_tensor_create(run->device, region->pieces->tensor->dtype,
                                                       1, &region->length, &region->base);
  void *address = NULL;
  if (!status && on_host) {
    status = tenon_tensor_data(region->base, &address);
  }
  region->address = address;
  status = status ? status : kit_region_fill(region, run, false);
  for (int64_t i = 0; !status && i < region->piece_count; i++) {
    kit_piece *piece = &region->pieces[i];
    int64_t shape[TENON_MAX_RANK];
    kit_tiled_shape(piece->tensor, shape);
    status = tenon_tensor_view(region->base, piece->start + piece->origin, piece->tensor->rank,
                               shape, piece->tensor->layout ? piece->strides : NULL, &piece->view);
  }
  return status;
}

tenon_status kit_regions_place(kit_region *regions, int64_t count, kit_run *run) {
  for (int64_t i = 0; i < count; i++) {
    lay_out(&regions[i], run);
  }
  tenon_status status = run->test->together ? allocate_together(regions, count, run) : TENON_OK;
  for (int64_t i = 0; !status && i < count; i++) {
    status = place(&regions[i], run);
  }
  return status;
}

void kit_region_release(kit_region *region) {
  for (int64_t i = 0; i < region->piece_count; i++) {
    tenon_tensor_release(region->pieces[i].view);
    region->pieces[i].view = NULL;
  }
  tenon_tensor_release(region->base);
  region->base = NULL;
}
