"""Settings I-1 to I-10, the comparison with resampling, and simulated survival centres."""
