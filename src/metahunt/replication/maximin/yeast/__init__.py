"""Stable genetic associations with the growth of yeast (Bloom et al., 2013)."""
