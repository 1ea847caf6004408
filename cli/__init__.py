"""The `ppcv` command: parses, calls, prints. Commands that only read never import Prefect."""
