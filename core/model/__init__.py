"""What every other part speaks of: questions, traces, stages, methods, settings and errors."""
