"""Additive counts for each kind of score, and the figures that their sums give."""
