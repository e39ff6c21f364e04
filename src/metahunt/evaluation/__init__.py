"""Running the methods on a study, and scoring them."""
