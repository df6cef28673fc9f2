"""The running process: its imports, its children, the user's modules and a local Ray."""
