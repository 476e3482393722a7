"""Our quicker way of compiling gives what Numba's own does, and leaves other people's code alone."""

import gc

import numba
import numpy as np
import pytest
from numba import cloudpickle

from oddnode.kernels import kernel


@numba.njit
def plain_half(value):
    return value // 2


@kernel
def checked(value):
    if value < 0:
        raise ValueError("below zero")
    return value


@kernel
def depth(value):
    return 0 if value <= 1 else 1 + depth(plain_half(value))


@kernel
def summary(value):
    out = np.zeros(3, np.int64)
    out[0], out[1], out[2] = checked(value), depth(value), checked(1) + checked(2)
    return out


def test_callees_run_inside_a_kernel_and_by_themselves():
    assert list(summary(9)) == [9, 3, 3]
    with pytest.raises(ValueError, match="below zero"):
        summary(-1)
    assert (checked(4), depth(4), plain_half(4)) == (4, 2, 2)
    assert len(checked.callee.signatures) <= 1  # not one for each constant


def test_a_failure_leaves_numba_as_it_was():
    with pytest.raises(numba.TypingError):
        checked(None)
    assert gc.isenabled()
    assert list(numba.njit(lambda: np.zeros(2))()) == [0, 0]


def test_a_kernel_that_is_sent_to_another_process_has_the_cache():
    assert checked(4) == 4
    sent = cloudpickle.loads(cloudpickle.dumps(checked._reduce_states() | {"uuid": "new here"}))
    received = type(checked)._rebuild(**sent)
    assert received is not checked
    assert (received(4), len(received.stats.cache_hits)) == (4, 1)
