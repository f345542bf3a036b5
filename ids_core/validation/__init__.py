"""Great Expectations suites and their findings."""
