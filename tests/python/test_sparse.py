import pickle

import numpy as np
import pytest
import tenon
from numpy.testing import assert_array_equal
from tenon import ops


def gradient():
    return tenon.SelectedRows([2, 0, 2], 4, np.array([[1, 2], [3, 4], [5, 6]], np.float32))


def test_repeated_rows_merge():
    merged = ops.merge_selected_rows(pickle.loads(pickle.dumps(gradient())))
    assert (merged.rows.tolist(), merged.height) == ([0, 2], 4)
    assert_array_equal(merged.value, [[3, 4], [6, 8]])


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
@pytest.mark.parametrize("rate", [0.5, np.float32(0.5), np.array([0.5])])
def test_an_update_in_place_reaches_the_callers_array(dtype, rate):
    table = np.ones((4, 2), dtype)
    ops.sgd_dense_param_sparse_grad(table, rate, gradient(), out=table)
    assert_array_equal(table, [[-0.5, -1], [1, 1], [-2, -3], [1, 1]])


def test_rows_and_height_can_be_set_and_a_supplied_output_keeps_them():
    filled = ops.full_sr([2, 3], 1)
    assert (filled.rows.tolist(), filled.height) == ([], 2)
    filled.rows = np.array([7, 5], np.int32)
    filled.height = 9
    assert ops.full_sr([2, 3], 4, out=filled) is filled
    assert (filled.rows.tolist(), filled.height) == ([7, 5], 9)
    assert_array_equal(filled.value, np.full((2, 3), 4))


def test_a_change_to_the_copy_of_the_rows_is_refused_not_lost():
    with pytest.raises(ValueError, match="read-only"):
        gradient().rows[0] = 1


@pytest.mark.parametrize("rows", [[0.5], [[0]], [2**63], ["0"]])
def test_rows_must_be_integers(rows):
    with pytest.raises(tenon.Error, match="SelectedRows: rows"):
        tenon.SelectedRows(rows, 1, np.zeros((1, 1)))


def test_a_row_past_the_height_leaves_the_table_untouched():
    table = np.ones((4, 2), np.float32)
    bad = gradient()
    bad.rows = [0, 1, 4]
    with pytest.raises(tenon.InvalidArgumentError, match="4"):
        ops.sgd_dense_param_sparse_grad(table, 1.0, bad, out=table)
    assert (table == 1).all()


def test_rows_cannot_change_under_a_call():
    filled = ops.full_sr([1], 0)

    class Meddler:
        def __dlpack__(self, **_):
            filled.rows = [0]

    with pytest.raises(tenon.InvalidArgumentError, match="in use"):
        ops.merge_selected_rows(filled, out=filled)
    with pytest.raises(tenon.InvalidArgumentError, match="in use"):
        ops.sgd_dense_param_sparse_grad(np.zeros(1, np.float32), 1.0, filled, out=Meddler())
    filled.rows = [0]
    assert filled.rows.tolist() == [0]
