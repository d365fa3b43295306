/* The rows of formulas.h that belong in this program. */

#define KEEP(...) __VA_ARGS__
#define DROP(...)

#ifdef FUNCTIONS
#define IF_ARITHMETIC DROP
#define IF_FUNCTIONS KEEP
#else
#define IF_ARITHMETIC KEEP
#define IF_FUNCTIONS DROP
#endif

#ifdef COMPLEX
#define IF_REALS DROP
#else
#define IF_REALS KEEP
#endif

#if FORMAT == INTEGER
#define IF_INTEGERS KEEP
#define IF_FLOATS DROP
#else
#define IF_INTEGERS DROP
#define IF_FLOATS IF_REALS
#endif

#define IF_ALL KEEP
#define IF_NUMBERS KEEP
#define IF_ORDERED IF_REALS
#define IF_BITWISE IF_INTEGERS
#define IF_BOOL IF_INTEGERS

#define CASE(name, program, dtypes, arguments, formula)                                            \
  IF_##program(IF_##dtypes(case FORMULA_##name : return formula;))

/* Every work-item takes the same branch, every time. */
INLINE value apply(const map_params *p, value x, value y, value z) {
  switch ((int)p->formula) {
    EACH_FORMULA(CASE)
#if FORMAT == INTEGER
  case FORMULA_SELECT: return x != 0 ? y : z;
#endif
  default: return x;
  }
}
