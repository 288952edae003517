"""The heads, each of which turns a photo's features into scores in its own way."""
