"""Where files are, what they are called, and how they are written whole."""
