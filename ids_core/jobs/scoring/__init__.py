"""A registered model at work on a user's own file or frame."""
