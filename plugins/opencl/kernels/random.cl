/* Philox4x32-10. A task takes `span` counters. */
KERNEL void random_bits(BUFFER(out), random_params p) {
  const long counters = pieces(p.count, 4);
  FOR_EACH_TASK(task, pieces(counters, p.span)) {
    for (long i = task * p.span; i < least((task + 1) * p.span, counters); i++) {
      const ulong counter = (ulong)p.offset + i;
      uint a = counter, b = counter >> 32, c = 0, d = 0;
      uint low_key = p.seed, high_key = (ulong)p.seed >> 32;
      for (int pass = 0; pass < 10; pass++, low_key += 0x9E3779B9U, high_key += 0xBB67AE85U) {
        const ulong first = 0xD2511F53UL * a, second = 0xCD9E8D57UL * c;
        a = (uint)(second >> 32) ^ b ^ low_key;
        b = second;
        c = (uint)(first >> 32) ^ d ^ high_key;
        d = first;
      }
      global uint *to = AT(uint, out) + 4 * i;
      const long left = p.count - 4 * i;
      if (left >= 4) {
        vstore4((uint4)(a, b, c, d), 0, to);
      } else {
        for (int j = 0; j < left; j++) {
          to[j] = j == 0 ? a : j == 1 ? b : c;
        }
      }
    }
  }
}
