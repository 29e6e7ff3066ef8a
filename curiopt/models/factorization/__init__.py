"""Latent-factor recommenders, trained by stochastic gradient descent, and the loops that they share."""
