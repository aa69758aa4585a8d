"""Many questions at once: other counts, backgrounds, exposures, methods or files."""
