"""Which items train, which test, and which form the folds."""
