"""The engine on Ray, jobs on a cluster, and the command line."""

GC_THRESHOLD = 100_000  # imports, listings and tallies make many objects, and little garbage
