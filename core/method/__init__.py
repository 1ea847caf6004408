"""The method itself: a question's trace, the stages, the methods and the search."""
