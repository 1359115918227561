"""Label maps as horizontal runs: from PNG or array, resized, overlapped and split."""
