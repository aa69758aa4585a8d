"""A page as an ordinary Panel component, for notebooks and for users' own apps."""
