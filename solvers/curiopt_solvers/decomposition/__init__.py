"""Many programs joined by shared rows, solved by Lagrangian decomposition.

blocks       the programs, in parts that exchange only totals and prices
sweeps       the kernels that a block runs
coordinator  the search for prices, and the repair to selections that keep every row
whole        all the programs as one, for a general solver or a file
"""
