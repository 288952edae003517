"""From items to features. A pool holds the items, and an encoder is fitted on some of its rows."""
