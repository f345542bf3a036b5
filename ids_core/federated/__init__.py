"""Training across sites that share no rows: the site step, aggregation and privacy accounting."""
