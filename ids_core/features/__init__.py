"""From rows to what a learner is given: encoding, context, splits and oversampling."""
