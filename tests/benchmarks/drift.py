"""How often a drift check gives each verdict, on simulated servers whose change is known."""

import argparse

from tests.nightly.simulated_drift import Server, simulated_checks

SERVERS = {
    "None: heavy-tailed noise": Server(),
    "None, and 1 token in 1,000 is an outlier": Server(freaks=0.001),
    "A tenth of the questions, by 2 in log-odds": Server(moved=0.1, shift=2),
    "A tenth of the questions, in their last token alone": Server(moved=0.1, jump=20),
    "One replica in four, by 2": Server(replica=0.25, shift=2),
    "Every question, by 0.5": Server(shift=0.5),
    "Every question, by 0.25": Server(shift=0.25),
}
_AT_ONCE = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hundreds", type=int, default=5)
    seeds = range(1, 1 + parser.parse_args().hundreds)
    print("| Change | Changed | Inconclusive | Unchanged |\n|---|--:|--:|--:|")
    for name, server in SERVERS.items():
        found = [
            verdict
            for seed in seeds
            for verdict in simulated_checks(_AT_ONCE, server, seed=seed)["is_changed"]
        ]
        print(f"| {name} |", *(f"{found.count(each)} |" for each in (True, None, False)))


if __name__ == "__main__":
    main()
