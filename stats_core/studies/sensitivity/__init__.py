"""What a planned experiment will reach, and what it needs for a discovery."""
