"""Each challenge: its file names, label tables and rules."""
