/* The units that narrow pads add to every row: unit to[e] of the result takes unit from[e]. A wide
 * kernel does them row by row, while the rest of the row is still arriving from memory. */
#define MOST_EDGES 32

typedef struct {
  long count;
  long to[MOST_EDGES], from[MOST_EDGES];
} edge_list;
