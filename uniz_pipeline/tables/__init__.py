"""This package reads files into Polars frames. It knows nothing of Dagster or projects."""
