"""`pixlogit label`: the answers on disk, the model that learns from them, and the page."""
