"""Data sets: who is in each file, what it is labelled, and the label files that go along to OUT."""
