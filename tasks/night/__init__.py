"""The steps of a night that follow its runs: gate, check for drift, explain and publish."""
