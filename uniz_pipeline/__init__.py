"""UniZ puts every entity of a graph into one topic space."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uniz_pipeline.clustering import markov_cluster as markov_cluster
    from uniz_pipeline.definitions import UniZComponent as UniZComponent
    from uniz_pipeline.definitions import build_defs as build_defs
    from uniz_pipeline.errors import UniZError as UniZError
    from uniz_pipeline.estimator import UniZ as UniZ
    from uniz_pipeline.queries.open_project import open_project as open_project
    from uniz_pipeline.topics.gibbs import fit_segment as fit_segment

_MODULES = {
    "UniZ": "estimator",
    "UniZComponent": "definitions",
    "UniZError": "errors",
    "build_defs": "definitions",
    "fit_segment": "topics.gibbs",
    "markov_cluster": "clustering",
    "open_project": "queries.open_project",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that a query never waits for Dagster or Numba."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
