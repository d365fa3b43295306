#include "pattern.h"

#include <math.h>
#include <stdio.h>

/* What is left to match. */
typedef struct goal {
  const char *term;
  value *subject;
  const struct goal *next;
} goal;

typedef struct search {
  match *found;
  bool (*accepts)(const match *);
} search;

static bool solve(const search *s, const goal *g);

/* The comma, bar or bracket that ends a term. */
static const char *end_of(const char *term) {
  for (int depth = 0; *term && (depth || !strchr(",|)", *term)); term++) {
    depth += (*term == '(') - (*term == ')');
  }
  return term;
}

bool is_plain_number(const match *m, const value *v) {
  return is_number(v) && (v->rank == 0 || v->rank < m->root->rank);
}

static bool solve_number(const search *s, const goal *g) {
  if (!is_plain_number(s->found, g->subject)) {
    return false;
  }
  char text[32];
  snprintf(text, sizeof text, "%.*s", (int)(end_of(g->term) - g->term), g->term);
  tenon_value wanted;
  must(tenon_value_parse(TENON_KIND_SCALAR, text, &wanted));
  tenon_scalar number;
  if (tenon_scalar_cast(wanted.as.scalar, g->subject->dtype, &number) != TENON_OK) {
    return false;
  }
  must(tenon_scalar_cast(number, TENON_FLOAT64, &number));
  /* Models spell a long constant with more digits or fewer. */
  const double slack = strlen(text) > 4 ? 1e-5 * number.as.float64 : 0;
  const double given = real_of(g->subject->constant.host);
  return (given == number.as.float64 || fabs(given - number.as.float64) <= slack) &&
         solve(s, g->next);
}

static bool solve_letter(const search *s, const goal *g, const char *term) {
  value **place = &LETTER(s->found, *term);
  value *const before = *place;
  *place = g->subject;
  if ((!before || before == g->subject) &&
      solve(s, term[1] == ':' ? &(goal){term + 2, g->subject, g->next} : g->next)) {
    return true;
  }
  *place = before;
  return false;
}

static bool solve_node(const search *s, const goal *g) {
  const node *n = g->subject->producer;
  const size_t length = strcspn(g->term, "(");
  if (!n || n->on_host || n->outputs[0] != g->subject || strlen(n->type) != length ||
      strncmp(n->type, g->term, length) != 0) {
    return false;
  }
  goal parts[3] = {{0}};
  size_t count = 0;
  for (const char *at = g->term + length; *at != ')' && count < COUNT(parts);
       at = end_of(at + 1), count++) {
    parts[count] = (goal){at + 1, input_of(n, count), g->next};
    if (count) {
      parts[count - 1].next = &parts[count];
    }
  }
  if (count && solve(s, parts)) {
    return true;
  }
  parts[0].subject = input_of(n, 1);
  parts[1].subject = input_of(n, 0);
  return count == 2 && (strcmp(n->type, "Add") == 0 || strcmp(n->type, "Mul") == 0) &&
         solve(s, parts);
}

static bool solve(const search *s, const goal *g) {
  if (!g) {
    return !s->accepts || s->accepts(s->found);
  }
  const char first = *g->term;
  if (!g->subject) {
    return false;
  }
  if (first == '(') {
    const char *at = g->term;
    while (*at != ')' && !solve(s, &(goal){at + 1, g->subject, g->next})) {
      at = end_of(at + 1);
    }
    return *at != ')';
  }
  if (first == '#') {
    return (is_number(g->subject) || g->subject->is_shape) && solve_letter(s, g, g->term + 1);
  }
  return first >= 'a'   ? solve_letter(s, g, g->term)
         : first >= 'A' ? solve_node(s, g)
                        : solve_number(s, g);
}

bool pattern_find(const char *pattern, value *root, bool (*accepts)(const match *),
                  match *out_match) {
  *out_match = (match){root};
  return is_float(root->dtype) &&
         solve(&(search){out_match, accepts}, &(goal){pattern, root, NULL});
}
