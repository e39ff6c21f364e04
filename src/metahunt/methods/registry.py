"""Every method, in the order of the tables. A method's position also sets its colour."""

from metahunt.core.errors import InputError, suggestion
from metahunt.methods.case import Method
from metahunt.methods.doubly_robust import DoublyRobust
from metahunt.methods.entropy_balancing import EntropyBalancing
from metahunt.methods.metahunt import DefaultMetaHunt, PublishedMetaHunt
from metahunt.methods.pooled_ml import PooledForest
from metahunt.methods.site_averages import DifferenceInMeans, SiteMean
from metahunt.methods.worst_case import MaximinFunction, MinimaxRegretFunction
from metahunt.study.settings import MethodSettings

METHODS: dict[str, type[Method]] = {
    "metahunt": DefaultMetaHunt,
    "metahunt_published": PublishedMetaHunt,
    "dr": DoublyRobust,
    "ebal": EntropyBalancing,
    "diff_means": DifferenceInMeans,
    "pooled_ml": PooledForest,
    "minimax_regret": MinimaxRegretFunction,
    "maximin": MaximinFunction,
    "site_mean": SiteMean,
}


def chosen_methods(
    study: MethodSettings, task: str, stage: str | None = None
) -> dict[str, type[Method]]:
    """`metahunt` and `site_mean` always run, since the report's answer compares them."""
    wanted = METHODS if study.methods is None else study.methods
    for name in wanted:
        if name not in METHODS:
            raise InputError(f"methods: unknown method {name!r}. {suggestion(name, METHODS)}")
    return {
        name: method
        for name, method in METHODS.items()
        if name in [*wanted, "metahunt", "site_mean"]
        and task in method.tasks
        and stage in (None, method.stage)
    }
