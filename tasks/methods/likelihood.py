"""Score each option after the question. sql/rules/likelihood.sql picks the likeliest."""

from importlib.resources import files

from ppcv.core.model.method import Method
from ppcv.core.model.settings.prompts import LIKELIHOOD
from ppcv.core.model.trace import Response, Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context
from ppcv.core.runtime.prompts import likelihood_prompt


async def score_options(trace: Trace, context: Context) -> Trace:
    """Add a response for each option, with the probability of its text after the question."""
    tokenizer, labels = context.model.tokenizer, trace.question.labels
    prompt, texts = likelihood_prompt(tokenizer, context.settings.prompts, trace.question)

    async def score(branch: int, text: str) -> Response:
        # As it would be split in a running text, unless that would change the prompt's own tokens.
        whole, start = tokenizer.encode(prompt.text + text), len(prompt.token_ids)
        tokens = (
            whole[start:] if whole[:start] == prompt.token_ids else tokenizer.encode_after(text)
        )
        attempt = await context.model.score(prompt, tokens, branch=branch, variant=0)
        return Response(
            LIKELIHOOD,
            branch,
            variant=0,
            text=text,
            finish_reason=None,
            prefix_tokens=len(tokens),
            generated_tokens=0,
            is_retokenized=attempt.is_retokenized,
            probability=None if None in attempt.probabilities else attempt.mean_probability,
            option_label=labels[branch],
        )

    return trace.with_responses(await together(score(*each) for each in enumerate(texts)))


METHOD = Method(
    LIKELIHOOD, (), files("ppcv.sql") / "rules/likelihood.sql", score_options, ("score",)
)
