"""From files, URLs and arrays to upright 8-bit images, and from folders and lists to their labels."""
