"""The methods that a study compares. To add one, write its file and register it in `registry`."""
