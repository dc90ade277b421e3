"""All the steps of one graph."""

from collections.abc import Mapping

from uniz_pipeline.assets.experiments import experiment_steps
from uniz_pipeline.assets.models import matrix_step, model_step
from uniz_pipeline.assets.raw import raw_steps
from uniz_pipeline.assets.refinement import refined_step, topic_count_step
from uniz_pipeline.assets.segments import segment_step
from uniz_pipeline.assets.space import evaluation_step, space_step
from uniz_pipeline.assets.step import Step
from uniz_pipeline.project.graph_settings import Graph
from uniz_pipeline.topics.order import MATRIX


def ingest_steps(section: str, graph: Graph) -> list[Step]:
    """The steps that do not depend on the incorporation order."""
    segments = [segment_step(section, name, edges) for name, edges in graph.edges.items()]
    return [*raw_steps(section, graph), *segments]


def graph_steps(section: str, graph: Graph, densities: Mapping[str, float]) -> list[Step]:
    steps = ingest_steps(section, graph)
    have = [step.name for step in steps]
    names = [name for name in ("names", "bibliography") if name in have]
    places = graph.places(densities)
    segments = [f"segment_{name}" for name in graph.edges]
    if graph.fixed_topics is None and not graph.matrix:
        steps.append(topic_count_step(section, graph, segments))
    for place in places:
        if place.name == MATRIX:
            steps.append(matrix_step(section, graph))
        else:
            steps.append(model_step(section, graph, place, graph.wishes(place.name)))
    models = [f"model_{place.name}" for place in places]
    if graph.refines:
        steps.append(refined_step(section, graph, models, segments, names))
        models = [steps[-1].name]
    steps.append(space_step(section, models, [*segments, *names]))
    steps.append(evaluation_step(section, "labels" in have))
    if "labels" in have:
        order = [place.name for place in places if place.name != MATRIX]
        steps += experiment_steps(section, graph, order, names)
    return steps
