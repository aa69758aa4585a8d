"""The maximum of the likelihood, for a batch of outcomes at once."""
