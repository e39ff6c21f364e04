"""One reader for each family of file formats. Each gives `Cells`, and interprets nothing."""
