"""From features to scores, and the terms that add up to them."""
