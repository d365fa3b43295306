/* Includes the file that TEMPLATE names once for each kind of number in numbers.h. */
#define TYPED(name) JOIN(KIND, name)
#define ELEMENT TYPED(element)
#define SUM TYPED(sum)

#define KIND u8
#include TEMPLATE
#undef KIND
#define KIND u16
#include TEMPLATE
#undef KIND
#define KIND u32
#include TEMPLATE
#undef KIND
#define KIND u64
#include TEMPLATE
#undef KIND
#define KIND f16
#include TEMPLATE
#undef KIND
#define KIND bf16
#include TEMPLATE
#undef KIND
#define KIND f32
#include TEMPLATE
#undef KIND
#define KIND f64
#include TEMPLATE
#undef KIND

#undef SUM
#undef ELEMENT
#undef TYPED
#undef TEMPLATE
