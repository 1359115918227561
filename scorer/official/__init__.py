"""The official scripts, by their own arguments and outputs, over the one engine."""
