#include "move.h"

#define ORDERED "bool," TENON_INTEGERS "," TENON_FLOATS
#define QUOTE_EXPANDED(name) #name
#define QUOTE(name) QUOTE_EXPANDED(name)

static const cpu_kernel kernels[] = {
    {"flatten", TENON_BASIC_DTYPES, PER_PATH(cpu_flatten)},
    {"flatten_grad", TENON_BASIC_DTYPES, PER_PATH(cpu_flatten_grad)},
    {"stack", TENON_BASIC_DTYPES, PER_PATH(cpu_stack)},
    {"stack_grad", TENON_BASIC_DTYPES, PER_PATH(cpu_stack_grad)},
    {"cummax", ORDERED, PER_PATH(cpu_cummax)},
    {"cummin", ORDERED, PER_PATH(cpu_cummin)},
    {"cummax_grad", TENON_NUMBERS, PER_PATH(cpu_scan_grad)},
    {"cummin_grad", TENON_NUMBERS, PER_PATH(cpu_scan_grad)},
    {"pad3d", TENON_BASIC_DTYPES, PER_PATH(cpu_pad3d)},
    {"pad3d_grad", TENON_NUMBERS, PER_PATH(cpu_pad3d_grad)},
    {"full", TENON_BASIC_DTYPES, PER_PATH(cpu_full)},
    {"full_sr", TENON_BASIC_DTYPES, PER_PATH(cpu_full_sr)},
    {"full_with_tensor_sr", TENON_BASIC_DTYPES, PER_PATH(cpu_full_with_tensor_sr)},
    {"embedding", TENON_BASIC_DTYPES, PER_PATH(cpu_embedding)},
    {"embedding_sparse_grad", TENON_NUMBERS, PER_PATH(cpu_embedding_sparse_grad)},
    {"merge_selected_rows", TENON_NUMBERS, PER_PATH(cpu_merge_selected_rows)},
    {"sgd_dense_param_sparse_grad", TENON_NUMBERS, PER_PATH(cpu_sgd)},
    {NULL, NULL, NULL},
};

const cpu_path PER_PATH(cpu_path) = {QUOTE(CPU_PATH), kernels, copy_on_threads};
