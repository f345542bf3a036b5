"""What Nightshift's DAGs share."""
