"""Engines: one protocol over token ids, for a model in process or behind a server."""
