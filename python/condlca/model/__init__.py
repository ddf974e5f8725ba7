"""Describing a model, and resolving the description into the numbers that the core sees."""
