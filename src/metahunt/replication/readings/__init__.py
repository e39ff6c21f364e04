"""The choices that the MetaHunt talk leaves open, scored against the talk's own tables."""
