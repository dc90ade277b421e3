"""`SectionAssets`, which defines the assets of one section of uniz.yaml over its warehouse."""

import inspect
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar

import dagster as dg
import polars as pl

from uniz_pipeline.assets.checks import check_result, check_spec
from uniz_pipeline.assets.metadata import ROW_COUNT, Materialized, table_metadata
from uniz_pipeline.assets.on_worker import on_worker
from uniz_pipeline.assets.sources import SourceFiles
from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.graph_settings import Section
from uniz_pipeline.project.loading import Project
from uniz_pipeline.project.workspace import open_workspace
from uniz_pipeline.resources.failures import failing_clearly
from uniz_pipeline.resources.history import SECTION_TAG, report_version
from uniz_pipeline.resources.warehouse_io import PROJECT, read_frame, stored_input
from uniz_pipeline.store.digests import fingerprint
from uniz_pipeline.store.manifest import SPACE, Provenance, merge_lineage, published
from uniz_pipeline.store.versions import Stored, raw_logs, stage

S = TypeVar("S", bound=Section)
AssetFunction = Callable[..., Materialized | Iterator[Materialized]]
EXPERIMENTS = "experiment_tables"
GIVEN = ("context", "last")  # the parameters that name no input
terminal = logging.getLogger("uniz")  # `uniz run` prints it
terminal.addHandler(logging.NullHandler())


class SectionAssets(Generic[S]):
    """Collects a section's assets, each after its inputs."""

    def __init__(self, project: Project, name: str, settings: S, prefix: str | None) -> None:
        self.project, self.name, self.settings = project, name, settings
        self.path = [prefix, name] if prefix else [name]
        self.label = "_".join(self.path)  # of its group, and the start of its jobs' names
        self.tags = {SECTION_TAG: self.label[:63]}  # Dagster's limit
        self.freshness: dg.FreshnessPolicy | None = None  # of what it publishes
        self.hooks: set[dg.HookDefinition] = set()
        self.groups: dict[str, Sequence[str]] = {}  # lists of assets, which a parameter may name
        self.assets: list[dg.AssetsDefinition] = []
        self.stored_specs: dict[str, dg.AssetSpec] = {}  # those with an entry in the manifest
        self.published: dict[str, Sequence[str]] = {}  # tables, by the asset that publishes them
        self.sources: dict[str, SourceFiles] = {}
        self.experiments: dg.JobDefinition | None = None

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([*self.path, name])

    def asset(
        self,
        name: str | None = None,
        *,
        code_version: object = 1,
        uses: Any = frozenset(),
        inputs: Mapping[str, str | Sequence[str]] | None = None,
        files: SourceFiles | None = None,
        checks: Sequence[str] = (),
        kind: str = "duckdb",
        description: str | None = None,
        partitions: dg.PartitionsDefinition | None = None,
        is_portable: bool = False,
    ) -> Callable[[AssetFunction], None]:
        """Like `dg.asset`, for a function whose result is stored under a version of its own.

        The function takes a Workspace, and then its inputs: a parameter names an asset of this
        section, or one of its `groups`. It may also take Dagster's `context` and its own `last`
        version. If it is a generator, it goes on once its result is stored.

        Args:
            name: The asset's name, if it is not the function's. EXPERIMENTS has a job of its own.
            code_version: Raise it when the same inputs and settings give another result.
            uses: The settings that the result depends on, as pydantic's `include`.
            inputs: The asset, or the list of assets, of each parameter that has another name.
            files: The user's files that it reads.
            checks: The names of its checks. If one blocks, the result is not stored.
            is_portable: Whether a Dask worker may run the function, if its inputs are large.
        """

        def version_of(settings: S) -> str:
            return f"{code_version}-{fingerprint(settings.model_dump_json(include=uses))[:8]}"

        def define(function: AssetFunction) -> None:
            own = name or function.__name__
            parameters = list(inspect.signature(function).parameters.values())[1:]
            asked = [p.name for p in parameters if p.default is p.empty and p.name not in GIVEN]
            groups = {p: {**self.groups, **(inputs or {})}.get(p, p) for p in asked}
            needed = [n for of in groups.values() for n in ([of] if isinstance(of, str) else of)]
            if files:
                self.sources[f"files_{own}"] = files

            def compute(context: dg.AssetExecutionContext, **loaded: Stored) -> Iterator[Any]:
                yield from self._compute(
                    context, own, function, version_of, groups, loaded, is_portable
                )

            asset = dg.asset(
                key=self.key(own),
                ins={n: dg.AssetIn(self.key(n), dagster_type=Stored) for n in needed},
                # Dagster orders a run's steps by their own deps, not by those of an external asset.
                deps=[self.key(f"files_{own}"), *files.upstream_keys] if files else None,
                description=description or inspect.getdoc(function),
                code_version=version_of(self.settings),
                check_specs=[check_spec(check, self.key(own)) for check in checks],
                partitions_def=partitions,
                backfill_policy=dg.BackfillPolicy.single_run() if partitions else None,
                freshness_policy=self.freshness if own == SPACE else None,
                io_manager_key="uniz",
                required_resource_keys={"uniz_run"},
                hooks=self.hooks,
                kinds={kind},
                **self._shared,
            )(compute)
            if own == EXPERIMENTS:
                self._add_experiment(asset.get_asset_spec(), compute, needed)
            else:
                self.assets.append(asset)
                self.stored_specs[own] = asset.get_asset_spec()

        return define

    @property
    def _shared(self) -> dict[str, Any]:
        metadata = {PROJECT: str(self.project.root)}
        return {"group_name": self.label, "tags": self.tags, "metadata": metadata}

    def _compute(
        self,
        context: dg.AssetExecutionContext,
        name: str,
        function: AssetFunction,
        version_of: Callable[[S], str],
        groups: Mapping[str, str | Sequence[str]],
        loaded: Iterable[str],
        is_portable: bool,
    ) -> Iterator[Any]:
        """Call an asset's function, and hand its result to the IO manager unless a check blocks."""
        options, start = context.resources.uniz_run, time.monotonic()
        project = replace(self.project, allow_shrink=options.allow_shrink)
        warehouse, own_key = project.warehouse, f"{self.name}/{name}"
        files = self.sources.get(source := f"files_{name}")
        wanted = inspect.signature(function).parameters

        def say(message: str, level: int = logging.INFO) -> None:
            context.log.log(level, message)
            terminal.log(level, "%s: %s", own_key, message)

        with failing_clearly(own_key, context.retry_number), ExitStack() as stack:
            project.refuse_to_lose([self.name])
            settings = self.settings.overridden(options.seed, options.topics)
            if "last" in wanted:  # two runs must not both build on it
                stack.enter_context(warehouse.lock(f"{self.name}_{name}"))
            patterns = files.patterns if files else ()
            work = stack.enter_context(open_workspace(project, self.name, settings, patterns, say))
            # Another run may have replaced an input since it was loaded. The versions that are
            # current now cannot be collected while the workspace is open.
            current = warehouse.section(self.name)
            inputs = {n: stored_input(current, self.name, n) for n in loaded}
            if any(each.entry.basis is None and each.entry.lineage for each in inputs.values()):
                raise UniZError(
                    f"An older UniZ built its inputs. Run all of {self.label}_job once."
                )
            versions = {n: each.entry.version for n, each in inputs.items()}
            if files:
                versions[source] = files.version_among(work.sources)
                report_version(context.instance, self.key(source), versions[source])
            lineage = merge_lineage(each.entry for each in inputs.values())

            given = {"context": context, "last": current.get(name)}
            arguments = {parameter: given[parameter] for parameter in given.keys() & wanted} | {
                parameter: inputs[of] if isinstance(of, str) else [inputs[n] for n in of]
                for parameter, of in groups.items()
            }
            step: Any = partial(function, **arguments)
            if is_portable and work.workers:
                step = partial(on_worker, step=step, inputs=inputs.values(), patterns=patterns)
            results = step(work)
            results = results if isinstance(results, Iterator) else iter([results])
            result = next(results)
            checks = [check_result(finding) for finding in result.findings]
            failed = [finding for finding in result.findings if not finding.passed]
            for finding in (finding for finding in failed if not finding.blocks):
                say(finding.message, logging.WARNING)
            if blocking := [finding.message for finding in failed if finding.blocks]:
                yield from checks
                raise UniZError(" ".join(blocking))

            content, basis = result.content, basis_of(version_of(settings), versions)
            version = basis if content.origin is None else fingerprint([basis, content.origin])
            provenance = Provenance(version, basis if content.is_complete else "", lineage)
            # Files and not frames, since `execute_in_process` keeps every output until it returns.
            staged = stage(own_key, content, provenance, work.scratch)
            # Dagster has noted the source's version from before this step looked at the files.
            tag = f"dagster/input_data_version/{self.key(source).to_user_string()}"
            yield dg.MaterializeResult(
                value=staged,
                metadata=result.metadata,
                check_results=checks,
                data_version=dg.DataVersion(version),
                tags={tag: versions[source]} if files else None,
            )
            next(results, None)
        warehouse.collect()
        rows = result.metadata.get(ROW_COUNT, 0)
        say(f"{rows:,} rows in {time.monotonic() - start:.1f} s")

    def _add_experiment(
        self, spec: dg.AssetSpec, compute: Callable[..., Iterator[Any]], needed: Sequence[str]
    ) -> None:
        """Add the experiments as a job and an external asset, which "Materialize all" skips."""
        group, warehouse = f"{self.label}_experiments", self.project.warehouse
        description = f"{spec.description} The job {group}_job builds it."
        self.stored_specs[EXPERIMENTS] = spec.replace_attributes(
            group_name=group, description=description, tags={}
        ).with_io_manager_key("uniz")

        @dg.op(name=group, required_resource_keys={"uniz_run"})
        def run(context: dg.OpExecutionContext) -> None:
            with failing_clearly(group, context.retry_number):
                current = warehouse.section(self.name)
                loaded = {name: stored_input(current, self.name, name) for name in needed}
            for result in compute(context, **loaded):
                warehouse.install(result.value, [each.entry.key for each in loaded.values()])
                context.log_event(dg.AssetMaterialization(spec.key, metadata=result.metadata))

        @dg.job(name=f"{group}_job", description=spec.description, tags=self.tags)
        def job() -> None:
            run()

        self.experiments = job

    def tables(self, after: str, names: Sequence[str]) -> None:
        """Add an asset for each table that `after` publishes, for users' assets to depend on."""
        self.published[after] = names
        specs = [
            dg.AssetSpec(
                self.key(name),
                deps=[self.key(after)],
                description=f"The table {self.name}.{name}, as readers see it.",
                code_version="1",
                freshness_policy=self.freshness,
                kinds={"duckdb", "polars"},
                **self._shared,
            ).with_io_manager_key("uniz")
            for name in names
        ]

        @dg.multi_asset(
            name=f"{self.label}__tables_of_{after}",
            specs=specs,
            can_subset=True,
            required_resource_keys={"uniz_run"},
        )
        def tables(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
            with failing_clearly(self.name, context.retry_number):
                current = self.project.warehouse.section(self.name)
                version = stored_input(current, self.name, after).entry.version
                self.drop_leftovers(context.resources.uniz_run.allow_shrink)
                for key in sorted(context.selected_asset_keys):
                    rows = read_frame(self.project.warehouse, self.name, key.path[-1])
                    shown = table_metadata(
                        rows.select(pl.len()).collect().item(), rows.collect_schema()
                    )
                    yield dg.MaterializeResult(
                        asset_key=key, metadata=shown, data_version=dg.DataVersion(version)
                    )

        self.assets.append(tables)

    def drop_leftovers(self, allow_shrink: bool) -> None:
        """Drop the assets that are no longer defined, and experiments on data that is replaced.

        Experiments run only when they are asked for, so they would keep deleted rows for ever.
        A log's days may be the only copy of its rows, so they go only with `allow_shrink`.
        """
        warehouse = self.project.warehouse
        stored = warehouse.section(self.name)
        kept = set(self.stored_specs) | (set() if allow_shrink else raw_logs(stored))
        current = published({each.entry.key: each.entry for each in stored.values()})
        if f"{self.name}/{EXPERIMENTS}" not in {entry.key for entry in current}:
            kept.discard(EXPERIMENTS)
        if raw_logs(stored) - kept:  # no erasure could reach the users of its earlier releases
            warehouse.discard_earlier(self.name)
        keys = {f"{self.name}/{name}" for name in kept}
        warehouse.drop(lambda entry: entry.section == self.name and entry.key not in keys)


def basis_of(code_version: str | None, inputs: Mapping[str, str]) -> str:
    """Hash all that an asset is given: its code and settings, and the version of each input."""
    return fingerprint([code_version, inputs])
