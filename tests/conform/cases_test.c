#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <tenon/tenon.h>

#include "conform/cases/sums.h"
#include "conform/ops/formula.h"
#include "conform/ops/known.h"

Test(elements, every_16_bit_float_survives_a_round_trip_and_ties_go_to_even) {
  const tenon_dtype dtypes[] = {TENON_FLOAT16, TENON_BFLOAT16};
  for (int i = 0; i < 2; i++) {
    const kit_format format = kit_format_of(dtypes[i]);
    int wrong = 0;
    for (uint64_t bits = 0; bits + 1 < kit_infinity(&format); bits++) {
      const long double value = kit_to_double(&format, bits);
      const long double tie = (value + kit_to_double(&format, bits + 1)) / 2;
      wrong += kit_round(&format, value) != bits;
      wrong += kit_round(&format, -value) != (bits | 0x8000);
      wrong += kit_round(&format, tie) != bits + bits % 2;
      wrong += kit_round(&format, nextafterl(tie, 0)) != bits;
      wrong += kit_round(&format, nextafterl(tie, INFINITY)) != bits + 1;
    }
    cr_assert_eq(wrong, 0);
  }
  const kit_format half = kit_format_of(TENON_FLOAT16);
  cr_assert_eq(kit_to_double(&half, 0x7bff), 65504);
  cr_assert_eq(kit_to_double(&half, 1), 0x1p-24);
  cr_assert_eq(kit_round(&half, 65519), 0x7bff);
  cr_assert_eq(kit_round(&half, 65520), 0x7c00);
}

Test(elements, rounding_to_float32_agrees_with_the_hardware) {
  const kit_format format = kit_format_of(TENON_FLOAT32);
  kit_random random = {1};
  int wrong = 0;
  for (int i = 0; i < 200000; i++) {
    const long double value =
        ldexpl((int64_t)kit_random_next(&random), (int)kit_between(&random, -220, 70));
    wrong += kit_to_double(&format, kit_round(&format, value)) != (float)value;
  }
  cr_assert_eq(wrong, 0);
}

static void build(kit_call *call, kit_case *test, const char *text) {
  problem why;
  cr_assert(kit_case_parse(text, test, &why), "%s", why.text);
  kit_build_call(call, test);
  cr_assert(kit_ready(call), "%s: %s", text, call->why);
}

Test(reference, a_nan_sticks_and_keeps_its_index) {
  kit_case test;
  kit_call call;
  build(&call, &test, "cummax float32 shape=5 data=one-nan");
  const float *out = call.out[0].tensors->data;
  cr_assert(out[0] == 1 && out[1] == 3 && isnan(out[2]) && isnan(out[3]) && isnan(out[4]));
  cr_assert_arr_eq(call.out[1].tensors->data, ((int64_t[]){0, 1, 2, 2, 2}), 5 * sizeof(int64_t));
  kit_call_release(&call);
}

Test(reference, circular_padding_wraps_before_it_crops) {
  kit_case test;
  kit_call call;
  build(&call, &test, "pad3d int8 shape=1,1,1,1,4 paddings=-1,1,0,0,0,0 mode=circular");
  cr_assert_arr_eq(call.out[0].tensors->data, ((int8_t[]){2, 3, 4, 1}), 4);
  kit_call_release(&call);
}

static uint64_t bits_of(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

Test(sums, any_order_is_accepted_and_a_lost_term_is_not) {
  kit_case test;
  kit_call call;
  build(&call, &test, "cummax_grad float32 shape=60 data=noise index=first");
  const float *terms = call.in[2].tensors->data;
  const kit_tensor *sum = call.out[0].tensors;
  for (int lanes = 1; lanes <= 16; lanes++) {
    float partial[16] = {0}, total = 0;
    for (int i = 0; i < 60; i++) {
      partial[i % lanes] += terms[i];
    }
    for (int i = 0; i < lanes; i++) {
      total += partial[i];
    }
    cr_assert(kit_accepts(sum, 0, bits_of(total)));
    cr_assert_not(kit_accepts(sum, 0, bits_of(total - terms[lanes])));
  }
  cr_assert_not(kit_accepts(sum, 0, bits_of(NAN)));
  cr_assert_not(kit_accepts(sum, 1, bits_of(-0.0F)));
  kit_call_release(&call);
}

Test(sums, a_sum_that_no_order_rounds_must_be_exact) {
  kit_case test;
  kit_call call;
  build(&call, &test, "cummax_grad float32 shape=5000 data=ones index=first");
  cr_assert(kit_accepts(call.out[0].tensors, 0, bits_of(5000)));
  cr_assert_not(kit_accepts(call.out[0].tensors, 0, bits_of(5000) + 1));
  kit_call_release(&call);
}

static kit_plan plan_of(const char *op, tenon_dtype dtype, uint64_t seed) {
  kit_plan plan = {
      op, dtype, seed, .device_count = 2, .room = UINT64_MAX, .may_queue = true, .restarts = true};
  kit_make_plan(&plan);
  return plan;
}

Test(plans, every_case_reads_back_from_its_text_and_has_a_meaning) {
  for (int64_t i = 0; kit_op_at(i); i++) {
    const char *op = kit_op_at(i)->name;
    const kit_plan plan =
        plan_of(op, kit_op_find(op, TENON_FLOAT16) ? TENON_FLOAT16 : TENON_INT32, 0);
    cr_assert_gt(plan.count, 40, "the plan of %s needs more than 40 cases", plan.op);
    for (int64_t j = 0; j < plan.count; j++) {
      kit_case test;
      kit_call call;
      build(&call, &test, kit_case_format(&plan.cases[j].test).text);
      cr_assert_arr_eq(&test, &plan.cases[j].test, sizeof test);
      kit_call_release(&call);
    }
    free(plan.cases);
  }
}

Test(plans, each_built_in_op_has_a_reference_for_each_of_its_dtypes) {
  tenon_runtime *runtime;
  cr_assert_eq(tenon_runtime_create(NULL, &runtime), TENON_OK, "%s", tenon_last_error());
  int count = 0;
  for (const tenon_op *op; (op = tenon_op_at(runtime, (size_t)count)); count++) {
    const tenon_schema *schema = tenon_op_schema(op);
    tenon_dtype dtype;
    for (size_t i = 0; !tenon_op_plugin(op) && (dtype = tenon_dtype_at(i)); i++) {
      cr_expect(!kit_filter_has(schema->dtypes, tenon_dtype_name(dtype)) ||
                    kit_format_of(dtype).class == KIT_OPAQUE || kit_op_find(schema->name, dtype),
                "%s has no reference for %s", schema->name, tenon_dtype_name(dtype));
    }
  }
  cr_assert_gt(count, 100);
  tenon_runtime_release(runtime);
}

Test(plans, a_bound_in_ulp_is_the_one_that_the_schema_states) {
  tenon_runtime *runtime;
  cr_assert_eq(tenon_runtime_create(NULL, &runtime), TENON_OK, "%s", tenon_last_error());
  const kit_op *reference;
  for (int64_t i = 0; (reference = kit_op_at(i)); i++) {
    const kit_formula *formula = reference->data;
    const tenon_op *op;
    if (reference->build == kit_build_formula && !formula->magnitude) {
      cr_assert_eq(tenon_op_find(runtime, reference->name, &op), TENON_OK);
      const char *bound = strstr(tenon_op_schema(op)->doc, "within ");
      cr_expect_eq(bound ? strtod(bound + 7, NULL) : 0, formula->ulps, "%s", reference->name);
    }
  }
  tenon_runtime_release(runtime);
}

/* Such a case builds only if the reference gives the values that it states. */
Test(plans, the_reference_gives_the_known_answers) {
  const tenon_dtype dtypes[] = {TENON_INT32, TENON_FLOAT32, TENON_FLOAT64};
  int count = 0;
  for (int64_t i = 0; kit_op_at(i / 3); i++) {
    kit_plan plan = {kit_op_at(i / 3)->name, dtypes[i % 3], .thorough = true,
                     .reference = kit_op_at(i / 3)};
    kit_add_known(&plan);
    for (int64_t j = 0; j < plan.count; j++, count++) {
      kit_case test;
      kit_call call;
      build(&call, &test, kit_case_format(&plan.cases[j].test).text);
      kit_call_release(&call);
    }
    free(plan.cases);
  }
  cr_assert_geq(count, 29);
  kit_case test;
  kit_call call;
  problem why;
  cr_assert(kit_case_parse("tanh float32 shape=1 x.values=50 out.values=0.99", &test, &why));
  kit_build_call(&call, &test);
  cr_assert_str_eq(call.why, "out.values has 0.99 where the reference gives 1");
  kit_call_release(&call);
}

Test(plans, the_seed_changes_only_the_random_family) {
  const kit_plan a = plan_of("stack", TENON_INT8, 0), b = plan_of("stack", TENON_INT8, 1);
  cr_assert_eq(a.count, b.count);
  for (int64_t i = 0; i < a.count; i++) {
    const bool same =
        strcmp(kit_case_format(&a.cases[i].test).text, kit_case_format(&b.cases[i].test).text) == 0;
    cr_assert_eq(same, strcmp(a.cases[i].family, "random") != 0);
  }
  free(a.cases);
  free(b.cases);
}

/* An --expect file names cases so. */
Test(plans, names_stand_for_the_cases_that_they_did_in_release_1_0) {
  static const struct {
    const char *family;
    int64_t number;
    const char *text;
  } released[] = {
      {"devices", 0,
       "cummax_grad float32 shape=201 index32=1 data=noise seed=18656 offset=1 edge=start "
       "device=1"},
      {"random", 23,
       "stack float32 shape=5,7,25 axis=-4 count=7 data=bits seed=34693 offset=1 out_offset=1"},
      {"repeated", 1,
       "sgd_dense_param_sparse_grad float32 shape=8,4,5 count=6 data=noise index=last seed=87703 "
       "offset=1 out_offset=64 in_place=1 soak=1"},
      {"strided", 7,
       "pad3d float32 shape=1,3,3,4,4 paddings=2,3,3,1,3,3 mode=replicate data=bits seed=82193 "
       "offset=64 layout=broadcast"}};
  for (int i = 0; i < KIT_LENGTH(released); i++) {
    kit_case test;
    kit_call call;
    build(&call, &test, released[i].text);
    kit_call_release(&call);
    const kit_plan plan = plan_of(test.op, test.dtype, 0);
    int found = 0;
    for (const kit_planned *each = plan.cases; each < plan.cases + plan.count; each++) {
      if (each->number == released[i].number && strcmp(each->family, released[i].family) == 0) {
        cr_assert_str_eq(kit_case_format(&each->test).text, released[i].text);
        found++;
      }
    }
    cr_assert_eq(found, 1);
    free(plan.cases);
  }
}

/* The shrinker and --case reach combinations that no plan has. */
Test(plans, any_mix_of_fields_builds_or_is_refused) {
  kit_random random = {7};
  int built = 0;
  int64_t op_count = 0;
  while (kit_op_at(op_count)) {
    op_count++;
  }
  for (int i = 0; i < 60000; i++) {
    kit_case test = {.dtype = tenon_dtype_at((size_t)kit_below(&random, 14))};
    snprintf(test.op, sizeof test.op, "%s", kit_op_at(kit_below(&random, op_count))->name);
    test.rank = (int32_t)kit_below(&random, TENON_MAX_RANK + 1);
    for (int axis = 0; axis < test.rank; axis++) {
      test.shape[axis] = kit_below(&random, 12) ? kit_between(&random, 1, 2) : 0;
    }
    for (int k = 0; k < 6; k++) {
      const kit_field *field = &kit_fields[kit_below(&random, kit_field_count)];
      *kit_case_field(&test, field) =
          kit_between(&random, kit_max(field->least, -10), kit_min(field->most, 16));
      test.paddings[k] = kit_between(&random, -2, 2);
    }
    test.count = kit_below(&random, 5);
    test.width = kit_below(&random, 4);
    kit_call call;
    kit_build_call(&call, &test);
    cr_assert_neq(call.state, KIT_NO_MEMORY);
    built += kit_ready(&call);
    kit_call_release(&call);
  }
  cr_assert_gt(built, 2000);
}
