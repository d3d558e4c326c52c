"""Each way of rounding weights changes a layer's outputs less than plain rounding does."""

import numpy as np
import pytest

from rankloop_ranking.models import rounding


@pytest.fixture
def normal():
    random = np.random.default_rng(0)
    return lambda *shape: random.normal(size=shape).astype(np.float32)


def error(inputs, matrix, rounded):
    return (inputs @ (matrix - rounded.steps * rounded.scale)).std()


def test_inputs_that_vary_together_make_up_for_each_others_errors(normal):
    inputs, matrix = normal(2000, 10) @ normal(10, 70) + normal(2000, 70) / 4, normal(70, 50)
    seen, unseen = np.split(inputs, 2)
    rounded = rounding.compensated(matrix, np.cov(seen.T))
    assert error(unseen, matrix, rounded) < error(unseen, matrix, rounding.nearest(matrix)) / 2
    assert (rounded.steps == rounded.steps.astype(np.int8)).all()


def test_inputs_that_never_vary_get_the_nearest_weights(normal):
    matrix = normal(40, 5)
    rounded = rounding.compensated(matrix, np.zeros((40, 40), np.float32))
    assert (rounded.steps == rounding.nearest(matrix).steps).all()


def test_splitting_a_strong_neuron_gives_the_same_outputs_and_finer_steps(normal):
    def run(first, second):
        return np.maximum(inputs @ first[0] + first[1], 0) @ second[0] + second[1]

    inputs, before, after = normal(5, 8), (normal(8, 192), normal(192)), (normal(192, 8), normal(8))
    after[0][7] = 20
    split = rounding.split_strong_neurons(before, after)
    assert run(*split) == pytest.approx(run(before, after), abs=1e-3)
    assert (rounding.nearest(split[1][0]).scale < rounding.nearest(after[0]).scale / 3).all()
