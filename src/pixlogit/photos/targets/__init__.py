"""A model of several targets, composed of one model for each."""
