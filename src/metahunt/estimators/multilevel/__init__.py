"""The default model: sites share what was not shrunk, and the shrinking happens once."""
