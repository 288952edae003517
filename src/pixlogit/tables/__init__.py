"""Everything about tables, from their files to a model's export."""
