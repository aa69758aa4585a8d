"""One background and many signal points: limits, exclusion and the look-elsewhere effect."""
