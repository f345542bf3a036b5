"""From a source's history to fitted candidates, and studies of the learners."""
