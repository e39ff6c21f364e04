"""MetaHunt: hunt bases, project the sites onto their simplex, and model the weights."""
