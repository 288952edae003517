"""`--sort-into`: a folder of copies for each class."""
