"""The pretrained network."""
