/* In a convolution, column j of y is window j of an image, and row k is one tap of the filter. */

/* How far below and right of a window's corner a tap falls, and its offset from there in y. */
typedef struct {
  long down, across, at;
} tap;

INLINE tap tap_of(const product_params *p, long k) {
  const image_axis *rows = &p->height, *columns = &p->width;
  tap t;
  t.across = peel(&k, columns->taps) * columns->dilation - columns->before;
  t.down = peel(&k, rows->taps) * rows->dilation - rows->before;
  t.at = k * p->y.row + (t.down * columns->extent + t.across) * p->y.column;
  return t;
}
