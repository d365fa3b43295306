/* Scans in which a work-group takes one line, a tile at a time, through local memory. */

typedef struct {
  key rank;
  long at;
} candidate;

/* The order of the two does not matter, so work-items may meet candidates in any order. */
INLINE candidate better(candidate a, key rank, long at) {
  const bool wins = rank > a.rank || (rank == a.rank && at > a.at);
  a.rank = wins ? rank : a.rank;
  a.at = wins ? at : a.at;
  return a;
}

/* Leaves in entry i the best candidate of work-items 0 to i. */
INLINE void scan_across(local key *ranks, local long *places, candidate mine) {
  const int me = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  ranks[me] = mine.rank;
  places[me] = mine.at;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int gap = 1; gap < (int)get_local_size(0); gap *= 2) {
    const int other = me >= gap ? me - gap : me;
    mine = better(mine, ranks[other], places[other]);
    barrier(CLK_LOCAL_MEM_FENCE);
    ranks[me] = mine.rank;
    places[me] = mine.at;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

/* The host launches one group for each task. */
kernel void scan_group(BUFFER(out), BUFFER(indices), BUFFER(x), BUFFER(partials), scan_params p) {
  local key tile_ranks[GROUP * ITEMS], ranks[GROUP];
  local long tile_places[GROUP * ITEMS], places[GROUP];
  const int me = get_local_id(0), size = get_local_size(0);
  const scan_task task = scan_task_at(p.plan, get_group_id(0));
  const long pitch = p.plan.columns;
  const bool writing = p.plan.phase == SCAN_WRITE;
  global const key *line = AT(key, x) + task.origin;
  global long *partials = AT(long, partials);
  const candidate nobody = {KEY_MIN, -1};

  candidate mine = nobody;
  for (long i = me; i < (writing ? task.chunk : task.end - task.begin); i += size) {
    const long at = writing ? partials[task.slot - (i + 1) * pitch] : task.begin + i;
    mine = better(mine, key_of(&p, line[at * pitch]), at);
  }
  scan_across(ranks, places, mine);
  candidate carry = {ranks[size - 1], places[size - 1]};
  if (!writing && me == 0) {
    partials[task.slot] = carry.at;
  }

  for (long start = task.begin; start < (writing ? task.end : 0); start += size * ITEMS) {
    const int count = least(size * ITEMS, task.end - start);
    const int first = me * ITEMS, stop = least(first + ITEMS, count);
    for (int i = me; i < count; i += size) {
      tile_ranks[i] = key_of(&p, line[(start + i) * pitch]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    mine = carry;
    for (int i = first; i < stop; i++) {
      mine = better(mine, tile_ranks[i], start + i);
    }
    scan_across(ranks, places, mine);
    mine = me > 0 ? better(carry, ranks[me - 1], places[me - 1]) : carry;
    carry = better(carry, ranks[size - 1], places[size - 1]);
    for (int i = first; i < stop; i++) {
      mine = better(mine, tile_ranks[i], start + i);
      tile_places[i] = mine.at;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = me; i < count; i += size) {
      const long place = task.origin + (start + i) * pitch;
      AT(key, out)[place] = line[tile_places[i] * pitch];
      store_index(&p, AT(uchar, indices), place, tile_places[i]);
    }
  }
}
