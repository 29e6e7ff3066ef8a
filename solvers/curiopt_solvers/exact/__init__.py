"""The exact solver: branch and bound on counts, with Lagrangian bounds and meeting in the middle.

A node of the search divides the undecided items into *cells*, each of which must give a fixed number.

    workspace    the records that hold a search, and loading a program into them
    selection    the best items of every cell at one price of weight
    relaxation   the price that gives the least bound
    branching    fixing items by reduced cost, and splitting a cell at a weight
    merging      finishing a node by merging Pareto fronts from two sides
    search       the depth-first loop, which can pause and resume
    solver       batches, time limits and the `Solver` protocol
"""
