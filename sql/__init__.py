"""The schema, the decision rule and every reported figure, as SQL files."""
