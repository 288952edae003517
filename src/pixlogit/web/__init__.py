"""The two servers, `label` and `serve`."""
