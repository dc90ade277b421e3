"""Files to Polars frames. Nothing here knows of Dagster, the project file or the warehouse."""
