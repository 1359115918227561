"""A small invented challenge, drawn from a seed. The tests and timings draw theirs with it too."""
