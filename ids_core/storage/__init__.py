"""The object store, the database and the model registry."""
