"""Ground truth and datasets, made from annotations."""
