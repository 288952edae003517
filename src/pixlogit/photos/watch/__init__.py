"""`predict --watch`: the photos that arrive in a folder."""
