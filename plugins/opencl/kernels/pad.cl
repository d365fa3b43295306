/* pad3d, and its gradient in constant mode, which is a pad by the opposite amounts. */

/* The input position that an output position reads, or -1 for the pad value. */
INLINE long source_of(pad_axis axis, long mode, long position) {
  long i = position - axis.lead;
  const long n = axis.extent;
  if (i >= 0 && i < n) {
    return i;
  }
  if (mode == PAD_CONSTANT) {
    return -1;
  }
  if (mode == PAD_REFLECT) {
    return i < 0 ? -i : 2 * (n - 1) - i;
  }
  if (mode == PAD_REPLICATE) {
    return i < 0 ? 0 : n - 1;
  }
  /* The host has brought a circular lead within one turn. */
  i += i < 0 ? n : -n;
  return i < n ? i : peel(&i, n);
}

/* The input row that an output row reads, or -1. */
INLINE long source_row(const pad_params *p, long outer, long d, long h) {
  const long from_d = source_of(p->d, p->mode, d);
  const long from_h = source_of(p->h, p->mode, h);
  return (from_d | from_h) < 0 ? -1 : (outer * p->d.extent + from_d) * p->h.extent + from_h;
}

#if WIDE

/* Output rows that read consecutive input rows. */
typedef struct {
  global unit *to;
  global const unit *from;
  long rows, to_pitch, from_pitch;
} row_block;

STAGE void fill_rows(const pad_params *restrict p, relay *restrict r, const row_block *restrict b,
                     long begin, long end) {
  const unit_lanes lanes = pattern_lanes(p->pattern, begin);
  const long whole = begin + (end - begin) / LANES * LANES;
  for (long row = 0; begin < whole && row < b->rows; row++) {
    for (long i = begin; i < whole; i += LANES) {
      relay_store(r, lanes, b->to + row * b->to_pitch + i);
    }
  }
  for (long i = whole; i < end; i++) {
    for (long row = 0; row < b->rows; row++) {
      b->to[row * b->to_pitch + i] = pattern_unit(p->pattern, i);
    }
  }
}

/* `count` is at least LANES. */
INLINE void copy_row(relay *r, global unit *to, global const unit *from, long count) {
  for (long next = 0; next < count; next += LANES) {
    const long i = least(next, count - LANES);
    prefetch_ahead(from + next, sizeof(unit_lanes));
    relay_store(r, LOAD_LANES(from + i), to + i);
  }
}

/* Units `begin` to `end` of each row, from `shift` units further on in its input row. */
STAGE void copy_rows(relay *restrict r, const row_block *restrict b, long begin, long end,
                     long shift) {
  if (end - begin >= LANES) {
    for (long row = 0; row < b->rows; row++) {
      copy_row(r, b->to + row * b->to_pitch + begin,
               b->from + row * b->from_pitch + (begin + shift), end - begin);
    }
    return;
  }
  for (; begin < end; begin++) {
    for (long row = 0; row < b->rows; row++) {
      b->to[row * b->to_pitch + begin] = b->from[row * b->from_pitch + (begin + shift)];
    }
  }
}

/* Units `begin` to `end` of each row, all outside the stretch that is copied straight. */
INLINE void pad_border(const pad_params *p, relay *r, const row_block *b, long begin, long end) {
  if (p->mode == PAD_CONSTANT) {
    fill_rows(p, r, b, begin, end);
    return;
  }
  for (long w = quotient(begin, p->cell); begin < end; w++) {
    const long stop = least((w + 1) * p->cell, end);
    copy_rows(r, b, begin, stop, (source_of(p->w, p->mode, w) - w) * p->cell);
    begin = stop;
  }
}

/* Lists what lies outside units `begin` to `end` of a row, if that is little; else nothing. */
STAGE void list_edges(const pad_params *restrict p, long begin, long end,
                      edge_list *restrict edges) {
  const long outside = p->w.padded * p->cell - (end - begin);
  edges->count = end - begin >= LANES && outside <= MOST_EDGES ? outside : 0;
  for (long e = 0; e < edges->count; e++) {
    long w = edges->to[e] = e < begin ? e : e + (end - begin);
    const long part = peel(&w, p->cell);
    edges->from[e] = source_of(p->w, p->mode, w) * p->cell + part;
  }
}

/* Whole rows, of which units `begin` to `end` are copied straight. */
STAGE void pad_listed(const pad_params *restrict p, relay *restrict r, const row_block *restrict b,
                      const edge_list *restrict edges, long begin, long end, long shift) {
  global unit *to = b->to;
  global const unit *from = b->from;
  for (long row = 0; row < b->rows; row++, to += b->to_pitch, from += b->from_pitch) {
    copy_row(r, to + begin, from + (begin + shift), end - begin);
    for (long e = 0; e < edges->count; e++) {
      to[edges->to[e]] =
          p->mode == PAD_CONSTANT ? pattern_unit(p->pattern, edges->to[e]) : from[edges->from[e]];
    }
  }
}

/* A task is a span of the output, which may begin and end inside a row. */
KERNEL void pad(BUFFER(out), BUFFER(x), pad_params p) {
  const long width = p.w.padded * p.cell;
  const long total = p.outer * p.d.padded * p.h.padded * width;
  const long first_cell = least(most(p.w.lead, 0), p.w.padded);
  const long straight_begin = first_cell * p.cell;
  const long straight_end = least(most(p.w.lead + p.w.extent, 0), p.w.padded) * p.cell;
  const long shift = straight_begin < straight_end ? -p.w.lead * p.cell : 0;
  const long straight_rows_end = least(p.h.lead + p.h.extent, p.h.padded);
  edge_list edges;
  list_edges(&p, straight_begin, straight_end, &edges);
  DECLARE_RELAY(r, p.streaming, edges.count == 0 && is_lined(AT(unit, out), p.cell));
  FOR_EACH_TASK(task, pieces(total, p.span)) {
    long outer = task * p.span;
    global unit *to = AT(unit, out) + outer;
    const long count = least(p.span, total - outer);
    long begin = peel(&outer, width);
    row_block b = {relay_place(&r, to) - begin, 0, 0, width, p.w.extent * p.cell};
    long h = peel(&outer, p.h.padded);
    long d = peel(&outer, p.d.padded);
    for (long left = count; left > 0;) {
      const long end = least(width, begin + left);
      const long row = source_row(&p, outer, d, h);
      b.rows = begin == 0 && h >= p.h.lead
                   ? most(least(straight_rows_end - h, quotient(left, width)), 1)
                   : 1;
      b.from = AT(unit, x) + most(row, 0) * b.from_pitch;
      if (row < 0) {
        fill_rows(&p, &r, &b, begin, end);
      } else if (edges.count > 0 && end - begin == width) {
        pad_listed(&p, &r, &b, &edges, straight_begin, straight_end, shift);
      } else {
        const long low = least(most(straight_begin, begin), end);
        const long high = least(most(straight_end, low), end);
        copy_rows(&r, &b, low, high, shift);
        pad_border(&p, &r, &b, begin, low);
        pad_border(&p, &r, &b, high, end);
      }
      left -= (end - begin) * b.rows;
      begin = 0;
      b.to += width * b.rows;
      h += b.rows;
      if (h == p.h.padded) {
        h = 0;
        if (++d == p.d.padded) {
          d = 0;
          outer++;
        }
      }
    }
    relay_pass(&r, to, count);
  }
  relay_flush(&r);
  END_STREAMING();
}

#else

KERNEL void pad(BUFFER(out), BUFFER(x), pad_params p) {
  FOR_EACH_TASK(task, p.outer * p.d.padded * p.h.padded * p.w.padded * p.cell) {
    long outer = task;
    const long part = peel(&outer, p.cell);
    const long w = source_of(p.w, p.mode, peel(&outer, p.w.padded));
    const long h = peel(&outer, p.h.padded);
    const long d = peel(&outer, p.d.padded);
    const long row = source_row(&p, outer, d, h);
    global unit *to = AT(unit, out) + task;
    *to = (row | w) < 0 ? pattern_unit(p.pattern, part)
                        : AT(unit, x)[(row * p.w.extent + w) * p.cell + part];
  }
}

#endif
