"""scikit-learn's and econml's forests, less their overhead for each tree.

A site is small and its grid is large, so most of a forest's time goes on setting up its trees and
on asking them one by one. These subclasses override only public methods, and give the same numbers
up to `_MOST_ROWS`.
"""

import threading
import warnings
from functools import cache
from typing import Any

import numpy as np

from metahunt.core.arrays import Array, thinned
from metahunt.estimators.compiled import compiled

_BLOCK = 4096  # points that go down the trees together; their covariates stay in the cache
_MOST_ROWS = 200_000  # that a causal forest draws from; 200 permutations of them take 320 MB
_NEARLY_SINGULAR = 1e-6  # a determinant, relative to the matrix's size
_own = threading.local()


def quickened(model: Any) -> Any:
    """An unfitted model's quicker twin, if it is one of the two forests. Otherwise the model."""
    kind: Any = type(model)
    mixins = {"RandomForestRegressor": _QuickRandomForest, "CausalForest": _QuickCausalForest}
    if kind.__name__ not in mixins:
        return model
    forest = _subclass(mixins[kind.__name__], kind)(**model.get_params(deep=False))
    template = getattr(forest, forest.template)
    tree: Any = type(template)
    setattr(forest, forest.template, _subclass(_QuickTree, tree)(**template.get_params()))
    return forest


@cache
def _subclass(mixin: type, kind: type) -> Any:
    # scikit-learn reads the parameters' names from __init__, which the mixins leave alone.
    return type(kind.__name__, (mixin, kind), {"parameters": tuple(kind().get_params(deep=False))})


class _QuickTree:
    """Knows its parameters' names, and reseeds one generator where it would make a new one."""

    parameters: tuple[str, ...]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.parameters}

    def set_params(self, **params: Any) -> Any:
        vars(self).update(params)
        return self

    def __sklearn_clone__(self) -> Any:
        twin = object.__new__(type(self))  # only the unfitted template is ever cloned
        vars(twin).update(vars(self))
        return twin

    @property
    def random_state(self) -> Any:
        """The stream of RandomState(seed), which takes twenty times as long to make."""
        if (seed := vars(self)["random_state"]) is None:
            return None
        if not hasattr(_own, "generator"):
            _own.generator = np.random.RandomState()
        _own.generator.seed(seed)
        return _own.generator

    @random_state.setter
    def random_state(self, seed: int | None) -> None:
        vars(self)["random_state"] = seed

    def fit(self, *arguments: Any, **options: Any) -> Any:
        # econml seeds all its trees before it grows the first, and they share the generator.
        self.random_state_ = self.random_state
        return super().fit(*arguments, **options)  # type: ignore[misc]


class _QuickRandomForest:
    template = "estimator"
    estimators_: list[Any]

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Any:
        # scikit-learn installs every warning filter anew for each tree.
        with warnings.catch_warnings():
            warnings.resetwarnings()
            warnings.simplefilter("default")
            return super().fit(X, y, sample_weight)  # type: ignore[misc]

    def predict(self, X: Array) -> Array:
        trees = [own.tree_ for own in self.estimators_]
        means = _leaf_means(trees, np.vstack([tree.value[..., 0] for tree in trees]), X)
        return means[:, 0] if means.shape[1] == 1 else means


class _QuickCausalForest:
    template = "base_estimator"
    estimators_: list[Any]
    n_outputs_: int
    n_relevant_outputs_: int
    max_samples: float

    def fit(self, X: Array, T: Array, y: Array, *, sample_weight: Array | None = None) -> Any:
        # econml holds a permutation of all the rows for each tree, however few it draws.
        draws_a_count = isinstance(self.max_samples, int)
        most = max(_MOST_ROWS, 5 * int(self.max_samples)) if draws_a_count else len(y)
        kept = thinned(len(y), most)
        weights = None if sample_weight is None else sample_weight[kept]
        return super().fit(X[kept], T[kept], y[kept], sample_weight=weights)  # type: ignore[misc]

    def predict(self, X: Array) -> Array:
        """Solves J θ = α, where J and α are means over the trees of what a point's leaf holds."""
        trees, size = [own.tree_ for own in self.estimators_], self.n_outputs_
        alphas, jacobians = (
            np.vstack([getattr(tree, part) for tree in trees]) for part in ("precond", "jac")
        )
        means = _leaf_means(trees, np.hstack([alphas, jacobians]), X)
        alpha, J = means[:, :size, None], means[:, size:].reshape(-1, size, size)
        sound = np.linalg.det(J) > _NEARLY_SINGULAR * np.einsum("ijj->i", J) ** size
        theta = np.linalg.solve(np.where(sound[:, None, None], J, np.eye(size)), alpha)
        theta[~sound] = np.linalg.pinv(J[~sound]) @ alpha[~sound]
        return theta[:, : self.n_relevant_outputs_, 0]


def _leaf_means(trees: list[Any], values: Array, X: Array) -> Array:
    """Points × columns. `values` has a row for each node of each tree in turn."""
    nodes = [
        np.concatenate([getattr(tree, part) for tree in trees])
        for part in ("children_left", "children_right", "feature", "threshold")
    ]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    depth = max(tree.max_depth for tree in trees)
    sums = np.zeros((len(X), values.shape[1]))
    for start in range(0, len(X), _BLOCK):
        block = np.ascontiguousarray(X[start : start + _BLOCK].T, np.float32)  # as trees compare
        _add_leaves(block, roots, *nodes, values, depth, sums[start : start + _BLOCK])
    return sums / len(trees)


@compiled()
def _add_leaves(
    columns: Array,
    roots: Array,
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    values: Array,
    depth: int,
    sums: Array,
) -> None:
    """Each node divides its range of `points` between its children, with no branch to mispredict.

    Places are unsigned, which spares numba a test for negative indices.
    """
    points = np.arange(len(sums)).astype(np.uint32)
    pending = np.empty((depth + 2, 3), np.int64)  # a node, and the two ends of its range
    for root in roots:
        pending[0], count = (root, 0, len(points)), 1
        while count:
            count -= 1
            node, start, end = pending[count]
            if left[node] < 0:
                for column in range(values.shape[1]):
                    value = values[node, column]
                    for place in range(np.uint64(start), np.uint64(end)):
                        sums[points[place], column] += value
            elif start < end:
                own, limit, middle = columns[feature[node]], threshold[node], np.uint64(start)
                for place in range(np.uint64(start), np.uint64(end)):
                    point = points[place]
                    points[place], points[middle] = points[middle], point
                    middle += np.uint64(own[point] <= limit)
                pending[count] = root + left[node], start, np.int64(middle)
                pending[count + 1] = root + right[node], np.int64(middle), end
                count += 2
