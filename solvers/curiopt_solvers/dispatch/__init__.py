"""From programs to solutions: finding a solver, running it on a batch, and checking what it says."""
