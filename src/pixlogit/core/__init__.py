"""What photos and tables share: the model, its task, splits, metrics and checks. It imports neither."""
