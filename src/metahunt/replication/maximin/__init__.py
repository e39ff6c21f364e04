"""The numerical studies of the maximin talk."""
