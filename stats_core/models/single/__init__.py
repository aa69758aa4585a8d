"""One count with one uncertain background: the models that have exact answers."""
