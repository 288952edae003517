"""What is measured about a model on held-out items. It returns data and prints nothing."""
