"""Index, plan, tally, reduce and publish, as plain functions that any executor can run."""
