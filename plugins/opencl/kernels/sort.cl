/* argsort, as a merge sort of keys with their positions: short runs by insertion, then a launch for
 * each doubling of the runs, then one that writes the outputs. */

typedef struct {
  ulong key;
  long position;
} entry;

/* Keys order as unsigned integers do, so no dtype needs arithmetic of its own. */
INLINE ulong key_of(const sort_params *p, ulong x) {
  const ulong sign = 1UL << (bits_of(p->dtype) - 1), size = x & (sign - 1);
  ulong key = code_of(p->dtype) == CODE_BOOL  ? x != 0
              : code_of(p->dtype) == CODE_INT ? x ^ sign
                                              : x;
  if (p->infinity) {
    key = size > (ulong)p->infinity ? ULONG_MAX : x & sign ? sign - size : sign + size;
  }
  return p->descending ? ~key : key;
}

/* Writes places `begin` to `end` of the merge of two runs. The left one wins a tie. */
INLINE void merge(global entry *to, global const entry *left, long lefts, long rights, long begin,
                  long end) {
  global const entry *right = left + lefts;
  long i = most(begin - rights, 0);
  for (long high = least(begin, lefts); i < high;) {
    const long middle = (i + high) >> 1;
    if (left[middle].key <= right[begin - 1 - middle].key) {
      i = middle + 1;
    } else {
      high = middle;
    }
  }
  for (long place = begin; place < end; place++) {
    const long j = place - i;
    const bool takes_left = j >= rights || (i < lefts && left[i].key <= right[j].key);
    to[place] = left[takes_left ? i : lefts + j];
    i += takes_left;
  }
}

KERNEL void sort(BUFFER(out), BUFFER(indices), BUFFER(x), BUFFER(to), BUFFER(from), sort_params p) {
  const long extent = p.axis.extent, spans = pieces(extent, p.span);
  FOR_EACH_TASK(task, p.walk.tasks * spans) {
    long line = task;
    const long begin = peel(&line, spans) * p.span, end = least(begin + p.span, extent);
    global entry *to = AT(entry, to) + line * extent;
    global const entry *from = AT(entry, from) + line * extent;
    if (p.phase == SORT_MERGE) {
      for (long pair = begin & -(2 * p.run); pair < end; pair += 2 * p.run) {
        const long lefts = least(p.run, extent - pair),
                   rights = least(p.run, extent - pair - lefts);
        merge(to + pair, from + pair, lefts, rights, most(begin - pair, 0),
              least(end - pair, lefts + rights));
      }
      continue;
    }
    const stretch s = locate(&p.walk, line);
    for (long i = begin; i < end; i++) {
      const long position = p.phase == SORT_WRITE ? from[i].position : i;
      const ulong x =
          read_bits(AT(uchar, x), p.dtype, s.at[2] + position * p.axis.strides[2], 0, 1);
      if (p.phase == SORT_WRITE) {
        write_bits(AT(uchar, out), p.dtype, s.at[0] + i * p.axis.strides[0], 0, 1, x);
        AT(long, indices)[s.at[1] + i * p.axis.strides[1]] = position;
      } else {
        const ulong key = key_of(&p, x);
        long place = i;
        for (; (place & (p.run - 1)) != 0 && to[place - 1].key > key; place--) {
          to[place] = to[place - 1];
        }
        to[place].key = key;
        to[place].position = i;
      }
    }
  }
}
