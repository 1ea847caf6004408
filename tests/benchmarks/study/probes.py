"""The ppcv command, with the study's own methods: chiefly other rules for the critical token."""

import re
from dataclasses import replace
from functools import partial

from ppcv.cli.main import main
from ppcv.core.model.method import CONSISTENCY, PPCV, VOTE, Method
from ppcv.core.model.stages import PARAPHRASE, PROBE, ROLLOUT, SOLVE
from ppcv.core.runtime.concurrency import together
from ppcv.tasks.candidates import add_candidates
from ppcv.tasks.methods import declare
from ppcv.tasks.rollout import roll_out, search_grid

LEAST_LIKELY_BRANCH = 0.02


def is_echo(token, wording, other_wording):
    """The token starts a word that only its own wording has."""
    start = re.compile(rf"\b{re.escape(token.strip())}", re.IGNORECASE)
    return bool(token.strip() and start.search(wording) and not start.search(other_wording))


def disputes(trace):
    """Position, delta, the doubt under the original wording, and whether it is an echo."""
    path, wordings = trace.solved_path, trace.wordings
    for variant, probe in zip(trace.paraphrase_variants, trace.probes, strict=True):
        for at, own in enumerate(path.token_ids):
            known = (path.probabilities[at], probe.probabilities[at], probe.top_probabilities[at])
            if probe.top_token_ids[at] != own and None not in known:
                echoes = is_echo(path.tokens[at], wordings[0], wordings[variant]) or is_echo(
                    probe.top_tokens[at], wordings[variant], wordings[0]
                )
                yield at, known[2] - known[1], 1 - known[0], echoes


RULES = {
    "no-echo": lambda delta, doubt, echoes: 0 if echoes else delta,
    "doubt": lambda delta, doubt, echoes: delta * doubt,
    "no-echo-doubt": lambda delta, doubt, echoes: 0 if echoes else delta * doubt,
}


async def branch(rule, trace, context):
    ranked = sorted(disputes(trace), key=lambda each: (-rule(*each[1:]), each[0]))
    floored = context.settings.model_copy(update={"min_candidate_probability": LEAST_LIKELY_BRANCH})
    context = replace(context, plan=replace(context.plan, settings=floored))
    branched = await add_candidates(trace, context, [each[0] for each in ranked[:1]])
    return await search_grid(branched, context)


async def every_branch(trace, context):
    """PPCV's branches under the original wording alone, to see whether any is right."""
    rollouts = (roll_out(trace, context, each, 0) for each in trace.candidates_of(PPCV.name))
    return trace.with_responses(await together(rollouts))


def declare_methods():
    declare(Method("every-branch", ROLLOUT.needs, VOTE, every_branch))
    for name, rule in RULES.items():
        needs = (PARAPHRASE, SOLVE, PROBE)
        declare(Method(name, needs, CONSISTENCY, partial(branch, rule), ("continue",), "top_k"))


if __name__ == "__main__":
    declare_methods()
    main()
