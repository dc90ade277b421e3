"""Going back to the version that a section published before, as far as it may still be shown."""

from pathlib import Path

from uniz_pipeline.errors import UniZError
from uniz_pipeline.logs.concealing import written_concealed
from uniz_pipeline.logs.days import oldest_kept
from uniz_pipeline.logs.forgetting import restaged, rewriting, without_forgotten
from uniz_pipeline.logs.pruning import rewritten_info
from uniz_pipeline.project.loading import Project
from uniz_pipeline.queries.policies import stricter_policy
from uniz_pipeline.store.manifest import SPACE
from uniz_pipeline.store.versions import Content, Stored


def roll_back(project: Project, name: str) -> Stored:
    """Serve the version before the one that is served, and return it."""
    warehouse = project.warehouse
    if SPACE not in warehouse.section(name):
        raise UniZError(f"{name} has published nothing yet, so there is nothing to go back to.")
    with rewriting(warehouse, name) as scratch:
        releases = warehouse.releases(name)
        if not releases.earlier:
            state = "is rolled back to" if releases.rolled_back else "serves"
            raise UniZError(
                f"{name} {state} the oldest version that is kept, so there is nothing to go back "
                "to. Nothing was changed."
            )
        release = releases.earlier[0]
        space = warehouse.stored(release.space)
        shown = _as_shown_today(project, space, scratch)
        if shown is None or not space.is_whole():
            warehouse.revise_earlier(name, {release.space.folder: None})
            raise UniZError(
                "The version before has lost its files, or all its rows have expired, so it has "
                f"been dropped. {name} serves what it did."
            )
        warehouse.roll_back(name, release, None if shown is space else shown)
        return warehouse.section(name)[SPACE]


def _as_shown_today(project: Project, space: Stored, scratch: Path) -> Stored | None:
    """Return the space, or a staged copy without what is erased, expired, blocked or too rare."""
    log = project.settings.logs.get(space.entry.section)
    left = without_forgotten(project.warehouse, space, oldest_kept(log) if log else "", scratch)
    if left is None or (policy := stricter_policy(project.root, left)) is None:
        return left
    # Questions would apply the policy themselves, but other clients of the warehouse would not.
    arrays, files = {name: left.array(name) for name in ("counts", "hidden")}, left.files()
    changed, hidden = written_concealed(files, left.info, arrays, policy, scratch)
    del files["hidden"]
    content = Content(arrays={"hidden": hidden}, info=rewritten_info(left), links=files | changed)
    return restaged(left, content, repr(policy), scratch)
