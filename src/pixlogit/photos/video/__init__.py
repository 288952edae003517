"""Clips and live sources as streams of photos, and the events in them. `read/video.py` decodes them."""
