"""Results in words, and numbers as a reader sees them."""
