"""From a photo to the numbers that the heads score."""
