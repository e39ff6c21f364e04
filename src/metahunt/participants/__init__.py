"""From a data file to one typed row per participant. Rows stay in this layer and `sites`."""
