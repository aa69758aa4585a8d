"""Priors and posteriors of the general model."""
