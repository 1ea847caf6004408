"""Making calls: the cache, budgets, concurrency and progress."""
