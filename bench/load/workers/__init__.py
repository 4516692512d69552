"""The processes that send the load, here or on a Dask cluster."""
