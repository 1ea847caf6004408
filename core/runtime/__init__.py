"""The runner: cached calls, budgets, shards and resuming."""
