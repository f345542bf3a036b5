"""The coordinator's and the sites' steps of federated training."""
