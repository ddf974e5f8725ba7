"""Plain NumPy versions of the models, and outside values, that the core is held against."""
