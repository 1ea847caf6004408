"""The cheaper alternatives to PPCV, with the same prompts, cache and cost accounting."""

from dataclasses import replace

from ppcv.core.common.keys import derive_seed
from ppcv.core.engines.protocol import Sampling
from ppcv.core.job.shard import Shard
from ppcv.core.job.work import Work, for_each_question, together
from ppcv.core.method.stages import STAGES
from ppcv.tasks.candidates import add_candidates
from ppcv.tasks.rollout import roll_out, search_grid
from ppcv.tasks.stage import stage_task


@stage_task
def baselines(shard: Shard) -> Shard:
    for_each_question(shard, "baselines", _run_baselines)
    return shard


async def _run_baselines(work: Work) -> None:
    await together(_BASELINES[name](replace(work, stage=name)) for name in work.settings.baseline)


async def _self_consistency(work: Work) -> None:
    settings = work.settings

    async def sample(number: int) -> int:
        seed = derive_seed(settings.seed, "sample", work.key, number)
        attempt = await work.model("baselines").generate(
            work.prompt(0),
            max_tokens=settings.max_tokens,
            sampling=Sampling(seed, settings.sample_temperature),
            branch=number,
        )
        work.add_response(work.stage, (), attempt, branch=number, variant=0)
        return len(attempt.token_ids)

    if settings.samples:
        await together(map(sample, range(settings.samples)))
        return
    # Sample until the tokens are as near as they can be to PPCV's on this question.
    budget = sum(call["generated_tokens"] for call in work.rows("calls") if call["stage"] in STAGES)
    lengths: list[int] = []
    count = max(1, budget // settings.max_tokens)
    while count > 0:
        lengths += await together(map(sample, range(len(lengths), len(lengths) + count)))
        samples_left = (budget - sum(lengths)) * len(lengths) / sum(lengths)
        # Half at a time, since a few short samples would promise too many more.
        count = round(samples_left / 2 if samples_left > 2 else samples_left)


async def _paraphrase_vote(work: Work) -> None:
    async def solve_paraphrase(variant: int) -> None:
        attempt = await work.model("baselines").generate(
            work.prompt(variant), max_tokens=work.settings.max_tokens, variant=variant
        )
        work.add_response(work.stage, (), attempt, branch=0, variant=variant)

    work.add_path_as_response(work.stage)
    await together(map(solve_paraphrase, work.paraphrase_variants))


async def _random_token(work: Work) -> None:
    if not work.paraphrase_variants:
        return
    [question] = work.rows("questions")
    positions = sorted(
        range(len(work.path.token_ids))[: question["fork_limit"]],
        key=lambda position: derive_seed(work.settings.seed, "position", work.key, position),
    )
    branches = await add_candidates(work, work.stage, positions[: work.settings.critical_tokens])
    await search_grid(work, work.stage, branches)


async def _branch_majority(work: Work) -> None:
    branches = work.rows("candidates", method="ppcv")
    if not branches:
        work.add_path_as_response(work.stage)
    variants = [0, *work.paraphrase_variants]
    await together(roll_out(work, work.stage, b, variant) for b in branches for variant in variants)


_BASELINES = {
    "self-consistency": _self_consistency,
    "paraphrase-vote": _paraphrase_vote,
    "random-token": _random_token,
    "branch-majority": _branch_majority,
}
