"""`pixlogit serve`: a model over HTTP."""
