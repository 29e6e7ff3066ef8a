"""Why an item is where it is, and what each rule costs: exact solves with one thing changed."""
