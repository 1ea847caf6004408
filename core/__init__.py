"""What the tasks stand on. Nothing here imports Prefect."""
