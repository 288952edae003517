"""The checks that every kind of data gets. Each takes the evidence of a run, and gives its findings."""
