"""Fitting, sampling and comparing models, and the results that come back."""
