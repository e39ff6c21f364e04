"""The study file: reading, validation and defaults."""
