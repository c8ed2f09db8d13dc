"""One fit, from items to a predictor."""
