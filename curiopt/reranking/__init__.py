"""From candidates to lists, by one path. A live request is a batch of one.

    candidates + rules + terms -> program -> search -> recheck -> list

Module          Job
settings        the program's numbers, rules and terms
settings_file   their TOML file
program         the objective and the rows of every user's program
plan            serving them, and the outcomes
across_users/   rules across users
reasons/        why an item is where it is, and what each rule costs
method          the solver and its limits
result          what `rerank` returns, with its `summary` table and the `tally` of its closing sentences
rerank, live    the two entrances: a table, and one request
"""
