"""Combine datacards."""
