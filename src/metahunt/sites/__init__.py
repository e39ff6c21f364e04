"""What happens at a site: rows go in, and only grid values and aggregates come out."""
