"""The demo beside the last release's: afresh, from the cache, and a rerun of `decide`.

Both run on this environment's libraries, with the models already downloaded.
"""

from ppcv.core.model.environment import environment
from tests.benchmarks.commands import last_release, run_module, verdict, working_folder

CASES = (
    ("afresh", ("run", "demo")),
    ("cached", ("run", "demo")),
    ("decide", ("rerun", "latest", "--stage", "decide")),
)


def main():
    with working_folder(None) as folder:
        trees = {"release": last_release(folder), "now": {}}
        print("Seconds: release     now  ratio")
        for name, command in CASES:
            seconds = []
            for tree, variables in trees.items():
                with environment(variables):
                    usage = run_module("ppcv.cli", *command, "--db", folder / f"{tree}.duckdb")
                seconds.append(usage.seconds)
            then, now = seconds
            print(
                f"{name:8} {then:7.1f} {now:7.1f} {now / then:6.2f}  {verdict(now <= 1.1 * then)}"
            )


if __name__ == "__main__":
    main()
