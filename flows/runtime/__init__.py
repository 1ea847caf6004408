"""What flows run on: Prefect's server, and Ray."""
