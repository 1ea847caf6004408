"""A run from its order to its end: everything around the stages."""
