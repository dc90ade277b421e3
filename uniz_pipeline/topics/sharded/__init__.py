"""Training on a Dask cluster, whose tasks exchange data through the shared project folder."""
