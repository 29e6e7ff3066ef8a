"""From scored candidates to lists.

Module        Job
settings      the program's numbers and rules, and their file
candidates    a table as contiguous arrays
ordering      the kernels that sort candidates and lists
plan          each user's program, with the policy for budgets that cannot be met
conflicts     a minimal set of rules that no list keeps
ties          which of equal items a list takes, and its order
shared_rows   the rules across users, as rows
sharing       solving under those rules
result        lists, summary and prices
closing       the sentences that sum up a run
rerank        the whole, for a table
live          the whole, for one request
live_kernel   the usual request, in one compiled call
"""
