/* pad3d_grad in the modes that sum. Each input element gathers the outputs that read it, so there
 * is no zeroing pass, no atomic, and one order of summation. */

/* The output positions that read one input position: `count` of them, `step` apart. Reflection has
 * up to three, and the third is `last`. */
typedef struct {
  long count, first, step, last;
} readers;

INLINE long reader_at(readers r, long k) {
  return k == r.count - 1 ? r.last : r.first + k * r.step;
}

INLINE void add_reader(readers *r, pad_axis axis, long position) {
  if (position >= 0 && position < axis.padded) {
    r->first = r->count == 0 ? position : r->first;
    r->step = r->count == 1 ? position - r->first : r->step;
    r->last = position;
    r->count++;
  }
}

INLINE readers readers_of(pad_axis axis, long mode, long i) {
  const long n = axis.extent;
  readers r = {1, i + axis.lead, 1, i + axis.lead};
  if (i >= axis.plain_begin && i < axis.plain_end) {
    return r;
  }
  if (mode == PAD_REFLECT) {
    r.count = 0;
    add_reader(&r, axis, i > 0 ? axis.lead - i : -1);
    add_reader(&r, axis, axis.lead + i);
    add_reader(&r, axis, i < n - 1 ? axis.lead + 2 * (n - 1) - i : -1);
  } else if (mode == PAD_REPLICATE) {
    r.first = i == 0 ? 0 : most(r.first, 0);
    r.last = i == n - 1 ? axis.padded - 1 : least(r.last, axis.padded - 1);
    r.count = most(r.last - r.first + 1, 0);
  } else {
    /* The host has brought a circular lead within one turn. */
    r.first += r.first < 0 ? n : r.first >= n ? -n : 0;
    r.step = n;
    r.count = pieces(most(axis.padded - r.first, 0), n);
    r.last = r.first + (r.count - 1) * n;
  }
  return r;
}

INLINE long output_offset(const pad_params *p, long d, long h, long w) {
  return ((d * p->h.padded + h) * p->w.padded + w) * p->cell;
}

INLINE total gather_one(const pad_params *p, global const unit *from, readers d, readers h,
                        readers w) {
  total sum = 0;
  for (long i = 0; i < d.count; i++) {
    for (long j = 0; j < h.count; j++) {
      for (long k = 0; k < w.count; k++) {
        sum +=
            load_term(from + output_offset(p, reader_at(d, i), reader_at(h, j), reader_at(w, k)));
      }
    }
  }
  return sum;
}

#if WIDE

/* The end of the stretch from `i` whose readers all lie alike. */
INLINE long stretch_end(pad_axis axis, long i) {
  return i >= axis.plain_begin && i < axis.plain_end ? axis.plain_end : i + 1;
}

#define MOST_LISTED 27

/* With narrow pads it is quicker to treat a whole row as plain, and then add the pads' terms to
 * what was stored. This lists them and widens the plain stretch, unless storing rounds a sum. */
STAGE void fold_edges(pad_params *p, edge_list *edges) {
  const long width = p->w.extent * p->cell, pads = p->w.padded - p->w.extent;
  edges->count = 0;
  if (sizeof(total) != sizeof(unit) || width < LANES || width > p->span || p->w.lead < 0 ||
      p->w.lead > pads || pads * p->cell > MOST_EDGES) {
    return;
  }
  for (long w = 0; w < p->w.extent; w = stretch_end(p->w, w)) {
    const readers r = readers_of(p->w, p->mode, w);
    for (long k = 0; k < r.count; k++) {
      const long from = reader_at(r, k) - p->w.lead;
      for (long part = 0; from != w && part < p->cell; part++) {
        edges->to[edges->count] = w * p->cell + part;
        edges->from[edges->count++] = from * p->cell + part;
      }
    }
  }
  p->w.plain_begin = 0;
  p->w.plain_end = p->w.extent;
}

INLINE void add_listed(relay *r, global unit *to, global const unit *from, long to_pitch,
                       long from_pitch, const long *offsets, long terms, const edge_list *edges,
                       long rows, long count) {
  for (long row = 0; count >= LANES && row < rows; row++, to += to_pitch, from += from_pitch) {
    for (long next = 0; next < count; next += LANES) {
      const long i = least(next, count - LANES);
      total_lanes sums = 0;
      for (long n = 0; n < terms; n++) {
        prefetch_ahead(from + offsets[n] + next, sizeof(unit_lanes));
        sums += load_terms(from + offsets[n] + i);
      }
      relay_store(r, units_of(sums), to + i);
    }
    for (long e = 0; e < edges->count; e++) {
      total sum = load_term(to + edges->to[e]);
      for (long n = 0; n < terms; n++) {
        sum += load_term(from + offsets[n] + edges->from[e]);
      }
      store_total(to + edges->to[e], sum);
    }
  }
  for (long i = 0; count < LANES && i < count; i++) {
    for (long row = 0; row < rows; row++) {
      total sum = 0;
      for (long n = 0; n < terms; n++) {
        sum += load_term(from + offsets[n] + row * from_pitch + i);
      }
      store_total(to + row * to_pitch + i, sum);
    }
  }
}

/* `rows` rows of `count` units. Each reads where the first does, shifted as far as it is itself. */
STAGE void gather_block(const pad_params *restrict p, relay *restrict r, global unit *to,
                        global const unit *from, readers d, readers h, readers w,
                        const edge_list *restrict edges, long rows, long count) {
  const long to_pitch = p->w.extent * p->cell;
  const long from_pitch = p->w.padded * p->cell;
  const long terms = d.count * h.count * w.count;
  if (terms > MOST_LISTED) {
    for (long row = 0; row < rows; row++, to += to_pitch, from += from_pitch) {
      for (long i = 0; i < count; i++) {
        store_total(to + i, gather_one(p, from + i, d, h, w));
      }
      for (long e = 0; e < edges->count; e++) {
        global unit *at = to + edges->to[e];
        store_total(at, load_term(at) + gather_one(p, from + edges->from[e], d, h, w));
      }
    }
    return;
  }
  long offsets[MOST_LISTED];
  for (long n = 0, i = 0; n < terms; i++) {
    for (long j = 0; j < h.count; j++) {
      for (long k = 0; k < w.count; k++) {
        offsets[n++] = output_offset(p, reader_at(d, i), reader_at(h, j), reader_at(w, k));
      }
    }
  }
  /* Nearly every element has one or two terms, and a constant count keeps them in registers. */
  if (terms == 1) {
    add_listed(r, to, from, to_pitch, from_pitch, offsets, 1, edges, rows, count);
  } else if (terms == 2) {
    add_listed(r, to, from, to_pitch, from_pitch, offsets, 2, edges, rows, count);
  } else {
    add_listed(r, to, from, to_pitch, from_pitch, offsets, terms, edges, rows, count);
  }
}

/* A task is a block of short rows in one plane, or a span of one long row. */
KERNEL void pad_grad(BUFFER(x_grad), BUFFER(out_grad), pad_params p) {
  const long width = p.w.extent * p.cell;
  const long block = pieces(p.span, width);
  const long blocks = pieces(p.h.extent, block);
  const long spans = pieces(width, p.span);
  edge_list edges;
  fold_edges(&p, &edges);
  DECLARE_RELAY(r, p.streaming, edges.count == 0 && is_lined(AT(unit, x_grad), p.cell));
  FOR_EACH_TASK(task, p.outer * p.d.extent * blocks * spans) {
    long outer = task;
    const long begin = peel(&outer, spans) * p.span;
    const long end = least(begin + p.span, width);
    const long first_row = peel(&outer, blocks) * block;
    const long end_row = least(first_row + block, p.h.extent);
    global unit *to = AT(unit, x_grad) + (outer * p.h.extent + first_row) * width + begin;
    global unit *plane = relay_place(&r, to) - (first_row * width + begin);
    const readers d = readers_of(p.d, p.mode, peel(&outer, p.d.extent));
    global const unit *volume = AT(unit, out_grad) + output_offset(&p, outer * p.d.padded, 0, 0);
    for (long row = first_row, rows; row < end_row; row += rows) {
      rows = least(stretch_end(p.h, row), end_row) - row;
      const readers h = readers_of(p.h, p.mode, row);
      for (long at = begin, w = quotient(begin, p.cell); at < end;) {
        const long next = stretch_end(p.w, w);
        const long stop = least(next * p.cell, end);
        gather_block(&p, &r, plane + row * width + at, volume + (at - w * p.cell), d, h,
                     readers_of(p.w, p.mode, w), &edges, rows, stop - at);
        at = stop;
        w = next;
      }
    }
    relay_pass(&r, to, (end_row - first_row) * (end - begin));
  }
  relay_flush(&r);
  END_STREAMING();
}

#else

KERNEL void pad_grad(BUFFER(x_grad), BUFFER(out_grad), pad_params p) {
  FOR_EACH_TASK(task, p.outer * p.d.extent * p.h.extent * p.w.extent * p.cell) {
    long outer = task;
    const long part = peel(&outer, p.cell);
    const readers w = readers_of(p.w, p.mode, peel(&outer, p.w.extent));
    const readers h = readers_of(p.h, p.mode, peel(&outer, p.h.extent));
    const readers d = readers_of(p.d, p.mode, peel(&outer, p.d.extent));
    global const unit *volume = AT(unit, out_grad) + output_offset(&p, outer * p.d.padded, 0, 0);
    store_total(AT(unit, x_grad) + task, gather_one(&p, volume + part, d, h, w));
  }
}

#endif
