"""The files that travel between a coordinator and the sites: protocols and summaries."""
