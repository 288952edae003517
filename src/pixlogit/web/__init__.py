"""What the servers of `label` and `serve` share: a guard, and the styles of their pages."""
