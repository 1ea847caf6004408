"""Runs and nights as HTML files that need no network."""
