"""The long tail, from PyTorch's own decompositions.

The list is chosen: many others end in the op itself, which would recurse for ever.
"""

from __future__ import annotations

import functools
from typing import Any

from torch import Tensor
from torch._C import _is_alias_of
from torch._decomp import decomposition_table
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves, tree_map_only

from .dispatch import Declined, invoke, kernel, overload

NAMES = """
    __ilshift__.Scalar __ilshift__.Tensor __irshift__.Scalar __irshift__.Tensor
    addcdiv addcmul addr copysign.Tensor frac heaviside isneginf isposinf logaddexp logaddexp2
    logit logit_backward nan_to_num round.decimals rsub.Tensor sinc xlogy.Tensor special_entr
    special_xlog1py remainder.Scalar_Tensor

    elu elu_backward glu glu_backward hardshrink hardsigmoid hardsigmoid_backward hardswish
    hardswish_backward hardtanh hardtanh_backward leaky_relu_backward log_sigmoid_forward
    log_sigmoid_backward mish mish_backward softplus softplus_backward softshrink threshold
    _prelu_kernel _prelu_kernel_backward native_dropout_backward

    binary_cross_entropy binary_cross_entropy_backward huber_loss huber_loss_backward mse_loss
    mse_loss_backward multi_margin_loss multilabel_margin_loss_forward nll_loss_forward
    nll_loss_backward nll_loss2d_forward nll_loss2d_backward smooth_l1_loss
    smooth_l1_loss_backward

    aminmax count_nonzero.dim_IntList linalg_cross nansum renorm trace
    norm.ScalarOpt_dim norm.ScalarOpt_dim_dtype native_group_norm_backward _weight_norm_interface
    isin.Scalar_Tensor isin.Tensor_Scalar isin.Tensor_Tensor

    channel_shuffle col2im im2col pixel_shuffle pixel_unshuffle roll take tril triu tril_indices
    triu_indices unfold_backward linspace linspace.out logspace logspace.out max_unpool2d
    max_unpool3d

    _adaptive_avg_pool2d grid_sampler_2d
    upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d
    upsample_bicubic2d upsample_trilinear3d
""".split()


def decomposed(op: OpOverload, *arguments: Any) -> Any:
    results = invoke(decomposition_table[op], op, arguments)
    if results is NotImplemented:
        raise Declined("PyTorch's decomposition does not take this case")
    if op._schema.is_mutable:
        return results
    # A decomposition may hand back a view, where the op promises memory of its own.
    inputs = [each for each in tree_leaves(arguments) if isinstance(each, Tensor)]
    return tree_map_only(
        Tensor, lambda x: x.clone() if any(_is_alias_of(x, y) for y in inputs) else x, results
    )


for _name in NAMES:
    # Another release of PyTorch may lack some, which then fall back.
    if overload(_name) in decomposition_table:
        kernel(_name)(functools.partial(decomposed, overload(_name)))
