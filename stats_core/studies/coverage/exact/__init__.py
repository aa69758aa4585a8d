"""Which outcomes of one channel a procedure rejects, and how probable they are."""
