"""Work on a Dask cluster. Tasks exchange data through the project's folder, which all share."""
