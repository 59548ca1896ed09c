"""Find one person in a collection of photos and clips. `eval.retrieval.api` has a function for each command."""
