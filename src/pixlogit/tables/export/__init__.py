"""A table's model as an SQL query or a scorecard."""
