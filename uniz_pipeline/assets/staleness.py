"""Which of a section's assets are missing or stale.

Dagster's own staleness looks one asset upstream, and knows only the runs of one instance. This
follows the whole lineage, and goes by the manifest.
"""

from typing import Any

from uniz_pipeline.assets.section import EXPERIMENTS, SectionAssets, basis_of


def stale_bases(
    section: SectionAssets[Any], *, read_files: bool = True, with_queries: bool = True
) -> dict[str, str]:
    """Return the basis that a run would give each stale asset, by its name.

    A basis is the hash of an asset's code, settings and inputs; see `Provenance`.
    Without `read_files`, whatever is stored of an asset that reads files counts as up to date.
    Without `with_queries`, no database is asked, and whatever reads one counts as stale.
    """
    stored, root = section.project.warehouse.section(section.name), section.project.root
    versions = {
        name: files.version(root, with_queries=with_queries and read_files)
        for name, files in section.sources.items()
    }
    stale = {}
    for name, spec in section.stored_specs.items():
        own = (
            dep.asset_key.path[-1] for dep in spec.deps if dep.asset_key.path[:-1] == section.path
        )
        basis = basis_of(spec.code_version, {n: versions[n] for n in own if n in versions})
        is_trusted, now = not read_files and f"files_{name}" in versions, stored.get(name)
        if now and (is_trusted or now.entry.basis == basis) and now.is_whole():
            versions[name] = now.entry.version
        else:
            versions[name] = stale[name] = basis
    return stale


def stale_assets(section: SectionAssets[Any], **asking: bool) -> list[str]:
    """Return what NAME_job must materialize: the stale assets, and the tables that they publish."""
    stale = [name for name in stale_bases(section, **asking) if name != EXPERIMENTS]
    return [*stale, *(table for name in stale for table in section.published.get(name, ()))]
