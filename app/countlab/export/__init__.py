"""Results as text, CSV, LaTeX and JSON."""
