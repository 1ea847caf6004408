"""One module for each stage: its step from a trace to a trace, and the Prefect task of that."""
