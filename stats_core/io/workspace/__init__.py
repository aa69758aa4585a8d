"""pyhf workspaces."""
