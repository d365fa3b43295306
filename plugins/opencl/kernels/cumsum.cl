/* Gives each member the sum of the terms up to its own, and returns that of them all. */
INLINE value scan_team(value *terms, local element *shared) {
  value x = *terms;
#if ALONG && WIDE
  const value zero = 0;
  x = plus(x, (value)(zero.s0, x.s012, x.s3456, x.s789abcde));
  x = plus(x, (value)(zero.s01, x.s01, x.s2345, x.s6789abcd));
  x = plus(x, (value)(zero.s0123, x.s0123, x.s456789ab));
  *terms = x = plus(x, (value)(zero.lo, x.lo));
  x = (value)(x.sf);
#elif ALONG
  const int member = MEMBER;
  shared[member] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int reach = 1; reach < STEP; reach *= 2) {
    x = plus(x, member >= reach ? shared[member - reach] : 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[member] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  *terms = x;
  x = shared[STEP - 1];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return x;
}

/* `carries` has the running sums at the end of each chunk, in the program's own type. */
KERNEL void cumsum(BUFFER(out), BUFFER(x), BUFFER(carries), lines_params p) {
  DECLARE_SHARED;
  const int own_dtype = (FORMAT == INTEGER ? CODE_INT : CODE_FLOAT) | BITS << 8;
  FOR_EACH_CHUNK(task) {
    const line_part part = find_part(&p, task);
    value carry = 0, before = 0;
    if (part.chunk > 0) {
      carry = load(AT(uchar, carries), own_dtype, PLACE(2, part.chunk - 1), ALONG ? 0 : INNER(2),
                   ALONG ? WIDTH : (int)part.start.count);
    }
    FOR_EACH_STEP(i) {
      value sums = padded(READ(x, 1, i), COUNT(i), (value)0);
      const value all = scan_team(&sums, shared);
      WRITE(i, plus(carry, plus(before, sums)));
      before = plus(before, all);
    }
  }
}
