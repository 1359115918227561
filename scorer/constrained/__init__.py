"""The constrained-device track: run entrants' containers under limits, then score them."""
