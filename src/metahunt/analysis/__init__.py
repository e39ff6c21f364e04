"""From the sites' summaries to stored results and scores, however the summaries came."""
