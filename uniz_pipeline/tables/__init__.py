"""The readers that turn files into Polars frames. They know nothing of Dagster or projects."""
