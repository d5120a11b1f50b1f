import pytest

pytest.importorskip("onnx")

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sidestep.training.encoder.graph import MATRIX_LIMIT, quantize_matrix


@given(st.integers(0, 2**32), st.booleans())
def test_quantized_weights_stay_in_range_and_survive_a_second_export(seed, dithered):
    random = np.random.default_rng(seed)
    matrix = random.standard_t(3, (8, 64)).astype(np.float32)
    integers, scale = quantize_matrix(matrix, MATRIX_LIMIT)
    rebuilt = integers * scale[:, None]
    assert np.abs(integers).max() == MATRIX_LIMIT
    assert (np.abs(rebuilt - matrix) <= 0.501 * scale[:, None]).all()
    assert (quantize_matrix(rebuilt, MATRIX_LIMIT, random if dithered else None)[0] == integers).all()


def test_dither_keeps_a_change_smaller_than_a_step():
    row = np.array([[MATRIX_LIMIT, *[10.2] * 5000]], np.float32)
    assert quantize_matrix(row, MATRIX_LIMIT)[0][0, 1:].mean() == 10
    assert quantize_matrix(row, MATRIX_LIMIT, np.random.default_rng(0))[0][0, 1:].mean() == pytest.approx(
        10.2, abs=0.02
    )
