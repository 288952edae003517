"""Coefficients with their errors, intervals and tests, and the formulas that name them. Arrays in, arrays out."""
