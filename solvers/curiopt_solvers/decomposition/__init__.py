"""Many programs joined by shared rows, solved by Lagrangian decomposition.

blocks       the programs, in parts, and the steps that each part can take
coordinator  the search for prices, and the repair to selections that keep every row
whole        all the programs as one, for a general solver or a file
"""
