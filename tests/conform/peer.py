"""How a peer says that it cannot judge a case, or some elements of one."""

import numpy as np


class Departure(Exception):
    pass


def depart(name, condition):
    if condition:
        raise Departure(name)


class Partly:
    """A result whose elements do not count where `left_out` holds."""

    def __init__(self, name, left_out, result):
        self.name, self.left_out, self.result = name, np.asarray(left_out), result


def nonzero_rank(array):
    return array.reshape(array.shape or (1,))


def pads_and_extents(x, paddings, data_format):
    spatial = x.shape[2:] if data_format == "NCDHW" else x.shape[1:4]
    return [(pad, spatial[2 - i // 2]) for i, pad in enumerate(paddings)]


def check_padding(x, paddings, mode, pad_value, data_format):
    """Gives the pad value, if the mode has one."""
    pads = pads_and_extents(x, paddings, data_format)
    depart("empty operands", 0 in x.shape)
    depart("crops past the end", any(pad <= -extent for pad, extent in pads))
    value = pad_value.item() if mode == "constant" else None
    depart("wide pad values", isinstance(value, int) and abs(value) > 2**53)
    return value
