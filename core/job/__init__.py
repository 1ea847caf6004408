"""Running a job: its models, its shards of questions, and the calls that stages make."""
