/* How units are added up. `total` is the type of a running sum. */

#if FORMAT == INTEGER
#define TOTAL UNIT
#elif BITS == 64
#define TOTAL double
#else
#define TOTAL float
#endif
typedef TOTAL total;
typedef JOIN(TOTAL, LANES) total_lanes;

#if FORMAT == HALF

/* Vectors pass through a variable because PoCL 3.1 takes their address to be aligned. */
INLINE total_lanes load_terms(global const unit *at) {
  const unit_lanes bits = LOAD_LANES(at);
  return vload_half16(0, (const half *)&bits);
}
INLINE unit_lanes units_of(total_lanes sums) {
  unit_lanes bits;
  vstore_half16_rte(sums, 0, (half *)&bits);
  return bits;
}

#if WIDE
/* A CPU converts a vector in one instruction, where its driver may convert a scalar in software. */
INLINE total load_term(global const unit *at) {
  const ushort4 bits = (ushort4)(*at);
  return vload_half4(0, (const half *)&bits).x;
}
INLINE void store_total(global unit *at, total sum) {
  ushort4 bits;
  vstore_half4_rte((float4)(sum), 0, (half *)&bits);
  *at = bits.x;
}
#else
INLINE total load_term(global const unit *at) { return vload_half(0, (global const half *)at); }
INLINE void store_total(global unit *at, total sum) { vstore_half_rte(sum, 0, (global half *)at); }
#endif

#elif FORMAT == BRAIN

INLINE total load_term(global const unit *at) { return as_float((uint)*at << 16); }
INLINE total_lanes load_terms(global const unit *at) {
  return as_float16(convert_uint16(LOAD_LANES(at)) << 16);
}
INLINE void store_total(global unit *at, total sum) { *at = (unit)ROUND_TO_BRAIN(as_uint(sum)); }
INLINE unit_lanes units_of(total_lanes sums) {
  return convert_ushort16(ROUND_TO_BRAIN(as_uint16(sums)));
}

#else

INLINE total load_term(global const unit *at) { return *(global const total *)at; }
INLINE total_lanes load_terms(global const unit *at) {
  return LOAD_LANES((global const total *)at);
}
INLINE void store_total(global unit *at, total sum) { *(global total *)at = sum; }
INLINE unit_lanes units_of(total_lanes sums) { return JOIN(as_, JOIN(UNIT, LANES))(sums); }

#endif

INLINE void store_totals(global unit *at, total_lanes sums) { STORE_LANES(units_of(sums), at); }
