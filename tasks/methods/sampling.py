"""The methods that vote among sampled responses. A smaller budget draws the same first samples."""

from collections.abc import Iterable
from math import comb

from ppcv.core.engines.protocol import Sampling
from ppcv.core.model.errors import QuestionError
from ppcv.core.model.keys import derive_seed
from ppcv.core.model.method import PPCV, WEIGHTED_VOTE
from ppcv.core.model.trace import Call, Response, Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context
from ppcv.tasks.responses import respond, top_two_votes

# As in Wang et al. (arXiv 2203.11171), and the cap and threshold of Aggarwal et al.
USUAL_SAMPLES = 40
_SAFE = 0.95


async def sample(trace: Trace, context: Context) -> Trace:
    """Add sampled responses to the original wording."""
    return await _sample_to_budget(trace, context, wordings=1)


async def sample_wordings(trace: Trace, context: Context) -> Trace:
    """Add sampled responses, to each wording in turn."""
    return await _sample_to_budget(trace, context, wordings=len(trace.wordings))


async def sample_until_safe(trace: Trace, context: Context) -> Trace:
    """Add sampled responses until one answer is likely to stay in the lead."""
    most = context.settings.samples or USUAL_SAMPLES
    samples: list[Response] = []
    count = votes_until_safe(0, 0)
    # At least `count` more are needed even if they all agree, so they are drawn at once.
    while count := min(count, most - len(samples)):
        samples += await _draw(trace, context, len(samples), count)
        votes = await context.grading.run(top_two_votes, context.grader, trace.question, samples)
        count = votes_until_safe(*votes)
    return trace.with_responses(samples)


def votes_until_safe(leader: int, runner_up: int) -> int:
    """How many more votes the leader needs under the Beta criterion (arXiv 2305.11860)."""
    more = 0
    while _chance_of_leading(leader + more, runner_up) < _SAFE:
        more += 1
    return more


def _chance_of_leading(leader: int, runner_up: int) -> float:
    """P(p > 1/2) for p from Beta(leader + 1, runner_up + 1), which is a binomial's tail."""
    trials = leader + runner_up + 1
    return 1 - sum(comb(trials, k) for k in range(runner_up + 1)) / (1 << trials)


async def _sample_to_budget(trace: Trace, context: Context, *, wordings: int) -> Trace:
    """Draw `samples` responses or, if that is not set, as many as PPCV's tokens would buy."""
    settings = context.settings
    if settings.samples or PPCV not in context.plan.methods:
        count = settings.samples or USUAL_SAMPLES
        return trace.with_responses(await _draw(trace, context, 0, count, wordings))
    # Sample until the tokens are as near as they can be to PPCV's on this question.
    charged = {stage.name for stage in context.method.needs}
    budget = _tokens(call for call in trace.calls if call.stage not in charged)
    samples: list[Response] = []
    count = max(1, budget // settings.max_tokens)
    while count > 0:
        samples += await _draw(trace, context, len(samples), count, wordings)
        spent = _tokens(samples)
        samples_left = (budget - spent) * len(samples) / spent
        # Half at a time, since a few short samples would promise too many more.
        count = round(samples_left / 2 if samples_left > 2 else samples_left)
    return trace.with_responses(samples)


def _tokens(made: Iterable[Call | Response]) -> int:
    """The total of generated tokens. None is unknown, since PPCV runs on no chat endpoint."""
    return sum(filter(None, (each.generated_tokens for each in made)))


async def _draw(
    trace: Trace, context: Context, first: int, count: int, wordings: int = 1
) -> list[Response]:
    """Draw `count` samples, numbered from `first`, over the first `wordings` wordings in turn."""
    settings = context.settings

    async def draw(number: int) -> Response:
        seed = derive_seed(settings.seed, "sample", trace.question.key, number)
        sampling = Sampling(seed, settings.sample_temperature, top_p=settings.top_p)
        variant = number % wordings
        drawn = await respond(trace, context, branch=number, variant=variant, sampling=sampling)
        is_weighed = context.method.rule == WEIGHTED_VOTE and drawn.finish_reason != "refusal"
        if is_weighed and drawn.probability is None:
            raise QuestionError(
                f"A sample came without logprobs, which {context.method.name} needs. "
                "Use a server that gives them for every reply, or a plain vote."
            )
        return drawn

    return await together(map(draw, range(first, first + count)))
