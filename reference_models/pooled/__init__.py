"""Plain models of a summary of each bag."""
