"""Models of the simplex weights given site covariates, behind one interface."""

from typing import Any

from sklearn.base import is_classifier

from metahunt.core.errors import InputError, suggestion
from metahunt.estimators.hunt.weight_models.base import WeightModel
from metahunt.estimators.hunt.weight_models.dirichlet import Dirichlet, KernelDirichlet
from metahunt.estimators.hunt.weight_models.gaussian_process import GaussianProcess
from metahunt.estimators.hunt.weight_models.regressors import LogRatio, Regressor, SoftmaxNetwork

WEIGHT_MODELS: dict[str, Any] = {
    "gaussian_process": GaussianProcess,
    "dirichlet": Dirichlet,
    "kernel_dirichlet": KernelDirichlet,
    "log_ratio": LogRatio,
    "softmax_network": SoftmaxNetwork,
}


def as_weight_model(choice: Any, seed: int) -> WeightModel:
    """Accept a name, one of the classes above with its own settings, or a regressor."""
    if isinstance(choice, str):
        if choice not in WEIGHT_MODELS:
            raise InputError(
                f"Unknown weight_model {choice!r}. {suggestion(choice, WEIGHT_MODELS)}"
            )
        kind = WEIGHT_MODELS[choice]
        return kind(random_state=seed) if kind is SoftmaxNetwork else kind()
    if not isinstance(choice, type) and hasattr(choice, "fit"):
        if not hasattr(choice, "get_params"):
            return choice
        if hasattr(choice, "predict") and not is_classifier(choice):
            return Regressor(choice, seed)
    raise InputError(
        f"weight_model must be a name, or a scikit-learn regressor such as Ridge(), not {choice!r}."
    )
