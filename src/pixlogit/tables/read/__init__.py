"""From files and data frames to columns whose cells have a meaning."""
