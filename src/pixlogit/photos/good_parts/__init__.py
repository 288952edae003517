"""Learns what good parts look like, for the anomaly head."""
