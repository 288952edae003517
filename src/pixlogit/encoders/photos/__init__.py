"""Features of photos: a pretrained backbone, a thumbnail, or one contrast."""
