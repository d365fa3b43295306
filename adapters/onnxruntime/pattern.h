/* Finds the nodes behind a value by a pattern of their ops.
 *
 *   x            any value, but the same one wherever the letter stands
 *   #x           likewise, but one that the host has: a constant of one element, or a shape
 *   0.5          a constant of one element, near that number
 *   Sub(A,B)     the first output of such a node; Add and Mul take their inputs in either order
 *   x:A          a value that is both
 *   (A|B)        one or the other, by preference the first */
#ifndef TENON_ADAPTERS_ONNXRUNTIME_PATTERN_H
#define TENON_ADAPTERS_ONNXRUNTIME_PATTERN_H

#include "graph.h"

typedef struct match {
  const value *root;
  value *letters[26]; /* NULL for one that the match did not use */
} match;

#define LETTER(m, letter) (m)->letters[(letter) - 'a']

/* Tries each way in which the pattern fits, until `accepts` likes one. */
bool pattern_find(const char *pattern, value *root, bool (*accepts)(const match *),
                  match *out_match);
/* Whether it is a constant of one element that cannot raise the rank of the match's root. */
bool is_plain_number(const match *m, const value *v);

#endif
