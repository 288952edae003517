"""Labelling a pile of photos: what to ask next, what was answered, and how well that went. No HTTP here."""
