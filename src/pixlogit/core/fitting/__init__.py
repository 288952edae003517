"""From a split's training rows to calibrated scores and a threshold."""
