"""Serendipitous personalized ranking (Lu et al., 2012): the model, its predictors and their steps."""
