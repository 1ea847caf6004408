"""Watching a model over time: comparisons, nights and notifications."""
