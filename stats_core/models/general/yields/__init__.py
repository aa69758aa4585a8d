"""The expected counts as functions of the parameters."""
