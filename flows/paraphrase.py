"""The stage paraphrase alone. It shares the runs' cache, and is not itself a run."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ppcv.core.answers import Grader
from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.model.trace import Trace
from ppcv.core.paraphrases.judge import load_judge
from ppcv.core.runtime.context import take_step
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.orders import Order
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.shard import Plan
from ppcv.core.runtime.sharding import Shards
from ppcv.core.store.models import issue_model_id
from ppcv.core.store.pending import land_batches
from ppcv.core.store.vettings import vetting_rows
from ppcv.core.store.writer import Writer
from ppcv.tasks.paraphrase import paraphrase


def write_paraphrases(order: Order) -> list[Trace]:
    """Each question's trace, with the paraphrases that a run of this order would use."""
    # Only the model that writes them is opened, and asked for no more than a vote would ask.
    alone = {"paraphraser": None, "method": "paraphrase-vote", "baseline": (), "run_budget": None}
    settings = order.settings.model_copy(update=dict(order.settings.paraphraser or {}) | alone)
    order, database = replace(order, settings=settings), order.database
    load_judge(settings.judge)
    with ExitStack() as resources:
        models = resources.enter_context(closing(Models()))
        models.open(settings)
        database.create()
        land_batches(database)
        with database.write() as connection:
            model_id = issue_model_id(connection, models.solver.identity)
        plan = Plan(PARAPHRASE.name, settings, model_id, model_id)
        session = resources.enter_context(closing(Session(plan, models, Grader())))
        shards = Shards(order, plan, order.questions, models.solver.capacity)
        folder = resources.enter_context(TemporaryDirectory(prefix="ppcv-cache-"))
        shards.read_store(database, Path(folder))
        writer = resources.enter_context(closing(Writer(database, session.stop)))
        session.save_attempt = writer.add_attempt
        session.progress.start([PARAPHRASE], order.questions.height)
        resources.callback(session.progress.stop)
        traces = _take_shards(session, shards, writer)
    land_batches(database)
    return traces


def _take_shards(session: Session, shards: Shards, writer: Writer) -> list[Trace]:
    unstarted, taking = iter(shards), threading.Lock()

    def take_next() -> list[Trace]:
        with taking:
            shard = next(unstarted)
        traces = take_step(session, shard, PARAPHRASE, paraphrase)
        writer.add_results({"vettings": vetting_rows(traces, session.plan.settings.judge)})
        return traces

    with ThreadPoolExecutor(shards.window) as pool:
        futures = [pool.submit(take_next) for _ in range(len(shards))]
        try:
            return [trace for future in as_completed(futures) for trace in future.result()]
        except BaseException as cause:
            session.stop(cause)
            pool.shutdown(cancel_futures=True)
            raise
