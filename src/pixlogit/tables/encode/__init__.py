"""From columns to the features of a linear model."""
