"""Orchestration. Modules describe each asset as a Step; `factory` turns steps into Dagster assets.

Steps import no Dagster, so `uniz run` finds out that nothing is stale without loading it.
"""
