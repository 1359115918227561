"""What a run leaves under --out: tallies, tables, intervals, slices and the report."""
