"""A method that ppcv knows nothing of: the answer of the shortest response to a paraphrase."""

from contextlib import contextmanager
from pathlib import Path

from ppcv.core.model.method import Method
from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.runtime.concurrency import together
from ppcv.tasks.methods import METHODS, declare
from ppcv.tasks.responses import respond


async def generate(trace, context):
    calls = (respond(trace, context, variant=v) for v in trace.paraphrase_variants)
    return trace.with_responses(await together(calls))


@contextmanager
def declared():
    declare(Method("shortest", (PARAPHRASE,), Path(__file__).with_suffix(".sql"), generate))
    try:
        yield
    finally:
        del METHODS["shortest"]
