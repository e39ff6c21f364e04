"""The simulations and data analyses of the two talks."""
