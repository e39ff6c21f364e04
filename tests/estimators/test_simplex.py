import numpy as np
import pytest

from metahunt.estimators.simplex import minimise_on_simplex


@pytest.mark.parametrize("size, rank", [(1, 1), (2, 1), (5, 5), (12, 2), (40, 6), (40, 60)])
@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
def test_solutions_meet_the_optimality_conditions(size, rank, scale):
    rng = np.random.default_rng(size + rank)
    factors = rng.normal(size=(100, size, rank))
    factors[::3, -1] = factors[::3, 0]  # duplicated points
    Q = factors @ factors.transpose(0, 2, 1)
    c = rng.normal(size=(100, size)) * rng.choice([0, 0.1, 3], size=(100, 1))
    x = minimise_on_simplex(scale * Q, scale * c)
    gradient = np.einsum("bij,bj->bi", Q, x) - c
    assert (x >= 0).all()
    np.testing.assert_allclose(x.sum(axis=1), 1, atol=1e-12)
    assert ((gradient * x).sum(axis=1) - gradient.min(axis=1)).max() < 1e-9


def test_one_matrix_serves_many_points():
    points = np.array([[0.2, 0.3, 0.5], [2.0, 0.0, 0.0], [1.0, 1.0, -1.0]])
    expected = [[0.2, 0.3, 0.5], [1, 0, 0], [0.5, 0.5, 0]]
    np.testing.assert_allclose(minimise_on_simplex(np.eye(3), points), expected, atol=1e-12)
    np.testing.assert_allclose(minimise_on_simplex(np.eye(4)), 0.25)
