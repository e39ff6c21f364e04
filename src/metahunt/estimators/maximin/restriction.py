"""A site's regression on fewer covariates, from its summary alone."""

from dataclasses import replace

import numpy as np

from metahunt.estimators.maximin.summaries import ROWS_PER_COVARIATE, SiteSummary, noise_freedom


def restricted(summary: SiteSummary, names: list[str]) -> SiteSummary:
    """What the site would have found with only these covariates. The kurtosis is carried over.

    With S = X'X/n, coefficients b and score g, the summary implies X'y/n = Sb + g and
    y'y/n = r'r/n + b'Sb + 2b'g, which is all that least squares needs. Where rows are too few for
    that, the lasso's coefficients are kept, and the new score corrects them as before.
    """
    assert summary.covariates is not None
    if names == summary.covariates:
        return summary
    kept = [summary.covariates.index(name) for name in names]
    rows, intercept = summary.rows, summary.fit_intercept
    linear = summary.covariance @ summary.coef + summary.score
    unexplained = summary.noise_variance * noise_freedom(
        rows, summary.coef, summary.method, intercept
    )
    total = unexplained / rows + summary.coef @ (linear + summary.score)

    covariance, linear = summary.covariance[np.ix_(kept, kept)], linear[kept]
    method = "ols" if rows >= ROWS_PER_COVARIATE * len(kept) else summary.method
    coef = np.linalg.solve(covariance, linear) if method == "ols" else summary.coef[kept]
    score = linear - covariance @ coef
    residual = max(total - coef @ (linear + score), 0.0)
    return replace(
        summary,
        method=method,
        covariates=names,
        covariate_means=summary.covariate_means[kept],
        covariance=covariance,
        coef=coef,
        score=score,
        noise_variance=float(rows * residual / noise_freedom(rows, coef, method, intercept)),
    )
