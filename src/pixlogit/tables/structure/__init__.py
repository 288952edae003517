"""How rows are related: by subject, in time, or as copies."""
