"""Where a table comes from: files, objects in a bucket, or a query. All are read as local files."""
