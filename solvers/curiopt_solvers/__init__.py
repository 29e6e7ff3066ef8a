"""The mathematics of curiopt: a knapsack with exactly k items, and its solvers.

This package knows nothing of users, items or tables. Its public names are exported by `curiopt`.
"""
