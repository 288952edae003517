"""Everything about photos, from their files to a model's export."""
