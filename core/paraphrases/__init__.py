"""Judging paraphrases: which are usable, and how alike each is to its question."""
