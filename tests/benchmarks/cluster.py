"""The job on a Ray cluster of two hosts, one of which dies midway, against one machine's run.

Each host is a network namespace with no route out, so this needs root, iproute2 and the models in
the Hugging Face cache. A third namespace holds Prefect's server and two stand-in TGI replicas.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ppcv.core.runtime.prefect_server import no_analytics
from ppcv.core.store.results import load_run
from tests.benchmarks.commands import verdict, working_folder, write_questions

HOSTS = {"services": "10.77.0.1", "head": "10.77.0.2", "worker": "10.77.0.3"}
PREFECT = f"http://{HOSTS['services']}:4200/api"
RAY = f"{HOSTS['head']}:6379"
REPLICAS = (8081, 8082)
PROGRAMS = Path(sys.executable).parent
COMPARED = ("final_answers", "paraphrases", "critical_tokens", "branch_answers")
PATIENCE_SECONDS = 900


def namespace(host):
    return f"ppcv-{os.getpid()}-{host}"


def ip(host, words):
    subprocess.run(["ip", "-n", namespace(host), *words.split()], check=True)


def processes_on(host):
    return subprocess.check_output(["ip", "netns", "pids", namespace(host)], text=True).split()


def kill_all_on(host):
    while found := processes_on(host):
        for pid in found:
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)


@contextmanager
def network():
    with ExitStack() as undo:
        for host in HOSTS:
            subprocess.run(["ip", "netns", "add", namespace(host)], check=True)
            undo.callback(subprocess.run, ["ip", "netns", "delete", namespace(host)])
            undo.callback(kill_all_on, host)
            ip(host, "link set dev lo up")
        ip("services", "link add name wire type bridge")
        for host, address in HOSTS.items():
            if host != "services":
                peer = f"peer name wire netns {namespace(host)}"
                ip("services", f"link add name to-{host} type veth {peer}")
                ip("services", f"link set dev to-{host} master wire up")
            ip(host, f"address add {address}/24 dev wire")
            ip(host, "link set dev wire up")
        yield


class Cluster:
    def __init__(self, folder):
        self.folder, self.requests = folder, folder / "requests.jsonl"
        self.requests.write_text("")
        self.variables = os.environ | no_analytics()
        self.variables |= {
            "HF_HUB_OFFLINE": "1",
            "PREFECT_API_URL": PREFECT,
            "PREFECT_HOME": str(folder / "prefect"),
            "RAY_USAGE_STATS_ENABLED": "0",
        }

    def start(self, host, name, words):
        command = ["ip", "netns", "exec", namespace(host), *map(str, words)]
        with (self.folder / f"{name}.log").open("w") as log:
            return subprocess.Popen(command, env=self.variables, stdout=log, stderr=log)

    def finish(self, process, name):
        if process.wait(PATIENCE_SECONDS):
            sys.exit(f"{name} failed:\n{(self.folder / f'{name}.log').read_text()[-3000:]}")

    def start_services(self):
        address = ["--host", HOSTS["services"]]
        self.start("services", "prefect", [PROGRAMS / "prefect", "server", "start", *address])
        for port in REPLICAS:
            options = ["--port", port, "--token-seconds", 0.01, "--log", self.requests]
            stand_in = [sys.executable, "-m", "tests.standins", *address, *options]
            self.start("services", f"replica-{port}", stand_in)
        for port in (4200, *REPLICAS):
            trial = ["bash", "-c", f": </dev/tcp/{HOSTS['services']}/{port}"]
            wait_until(lambda trial=trial: not self.start("head", "trial", trial).wait())

    def start_ray(self, host, *role):
        node = ["--node-ip-address", HOSTS[host], "--num-cpus", 1, "--num-gpus", 0]
        node += ["--resources", '{"TPU": 0}', "--object-store-memory", 200 * 10**6]
        self.finish(self.start(host, host, [PROGRAMS / "ray", "start", *role, *node]), host)

    def start_job(self, name, questions, *flags):
        servers = [f"--server=http://{HOSTS['services']}:{port}" for port in REPLICAS]
        command = ["run", questions, *servers, "--db", self.folder / f"{name}.duckdb", *flags]
        return self.start("head", name, [sys.executable, "-m", "ppcv.cli", *command])

    def served(self):
        return self.requests.read_text().count("\n")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("Gave up waiting. With --folder, the logs are kept.")
        time.sleep(0.2)


def is_calling(host):
    ports = " or ".join(f"dport = :{port}" for port in REPLICAS)
    listing = ["ip", "netns", "exec", namespace(host), "ss", "-Htn", "state", "established", ports]
    return bool(subprocess.check_output(listing).strip())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--folder", type=Path, help="a new one; keeps the databases and the logs")
    options = parser.parse_args()
    with working_folder(options.folder) as folder, network():
        cluster, questions = Cluster(folder), write_questions(folder, options.questions)
        cluster.start_services()
        cluster.finish(cluster.start_job("alone", questions), "alone")
        whole = cluster.served()

        cluster.start_ray("head", "--head", "--include-dashboard=false")
        cluster.start_ray("worker", "--address", RAY)
        job = cluster.start_job("spread", questions, "--ray", RAY)

        def is_midway():
            return cluster.served() > 1.5 * whole and is_calling("worker")

        wait_until(lambda: job.poll() is not None or is_midway())
        was_running, before = job.poll() is None, cluster.served() - whole
        kill_all_on("worker")
        cluster.finish(job, "spread")
        if not was_running:
            sys.exit("The run ended before the worker could be killed. Give it more questions.")

        print(f"One machine sends {whole:,} requests for {options.questions} questions.")
        print(
            f"The worker's host died after {before:,}; in all, {cluster.served() - whole:,} went."
        )
        alone, spread = (load_run(db=folder / f"{name}.duckdb") for name in ("alone", "spread"))
        for view in COMPARED:
            is_same = spread.view(view).drop("run_id").equals(alone.view(view).drop("run_id"))
            print(f"Equal {view} ({alone.view(view).height:,} rows): {verdict(is_same)}")


if __name__ == "__main__":
    main()
