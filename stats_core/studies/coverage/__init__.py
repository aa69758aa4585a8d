"""How often each procedure is right, summed exactly over every outcome of one channel."""
