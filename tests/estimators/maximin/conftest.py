import numpy as np
import pytest

LEADING = np.array([[0.8, 0.5, 0.3, 0.0], [0.7, -0.4, 0.3, 0.5], [0.6, 0.1, -0.5, 0.0]])


def simulate(seed, rows=200, size=6, leading=LEADING, correlation=0.4):
    """Sites with autoregressive covariates, their coefficients, and the covariates' covariance."""
    generator = np.random.default_rng(seed)
    covariance = correlation ** np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    coefs = np.pad(leading, ((0, 0), (0, size - leading.shape[1])))
    root = np.linalg.cholesky(covariance).T
    Xs = [generator.standard_normal((rows, size)) @ root for _ in coefs]
    ys = [X @ coef + generator.standard_normal(rows) for X, coef in zip(Xs, coefs, strict=True)]
    return Xs, ys, coefs, covariance


@pytest.fixture(scope="session", name="simulate")
def simulate_fixture():
    return simulate


@pytest.fixture(params=[(200, 6), (80, 60), (60, 90)], ids=["low", "high", "wide"])
def sites(request):
    return simulate(1, *request.param)[:2]
