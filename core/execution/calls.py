"""A stage's calls to a model: answered from the cache if possible, and always recorded."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import asdict, dataclass
from functools import partial

from ppcv.core.common.keys import content_key, new_attempt_id
from ppcv.core.engines.protocol import Prompt, Reply, Sampling
from ppcv.core.execution.meters import LeftForLater
from ppcv.core.execution.models import Model
from ppcv.core.execution.session import Session
from ppcv.core.job.shard import Shard
from ppcv.core.store.attempts import Attempt
from ppcv.core.store.tables import Row

# Raise a stage's version when a change makes its stored attempts wrong.
_STAGE_VERSIONS = {
    "paraphrase": 1,
    "solve": 1,
    "probe": 1,
    "candidates": 1,
    "rollout": 1,
    "baselines": 1,
}


@dataclass(frozen=True)
class Caller:
    """Calls for one question. `cell` is where a call belongs: its branch, variant and position."""

    session: Session
    shard: Shard
    question_key: str
    stage: str
    record: Callable[[Row], object]
    # Where in the path the calls branch off.
    fork: int = 0

    async def generate(
        self,
        prompt: Prompt,
        prefix: tuple[int, ...] = (),
        *,
        max_tokens: int,
        sampling: Sampling | None = None,
        **cell: int,
    ) -> Attempt:
        engine = self._model.engine
        call = partial(engine.generate, prompt, prefix, max_tokens=max_tokens, sampling=sampling)
        options = [max_tokens, sampling and asdict(sampling)]
        return await self._call("generate", call, prompt, prefix, options, cell, max_tokens)

    async def score(self, prompt: Prompt, continuation: tuple[int, ...], **cell: int) -> Attempt:
        call = partial(self._model.engine.score, prompt, continuation)
        return await self._call("score", call, prompt, continuation, None, cell)

    async def top_tokens(
        self, prompt: Prompt, prefix: tuple[int, ...], *, count: int, **cell: int
    ) -> Attempt:
        call = partial(self._model.engine.top_tokens, prompt, prefix, count=count)
        return await self._call("top_tokens", call, prompt, prefix, count, cell)

    @property
    def _model(self) -> Model:
        models = self.session.models
        return models.paraphraser if self.stage == "paraphrase" else models.solver

    @property
    def _model_id(self) -> str:
        plan = self.shard.plan
        return plan.paraphraser_id if self.stage == "paraphrase" else plan.model_id

    async def _call(
        self,
        operation: str,
        call: Callable[[], Awaitable[Reply]],
        prompt: Prompt,
        prefix: tuple[int, ...],
        options: object,
        cell: dict[str, int],
        max_tokens: int = 0,
    ) -> Attempt:
        stage = [self.stage, _STAGE_VERSIONS[self.stage]]
        key = content_key(stage, self._model_id, operation, prompt.token_ids, prefix, options)
        attempt = self.shard.cache.get((self.question_key, key))
        if attempt is None:
            if self.session.dry_calls is not None:
                self.record({"operation": operation, "is_cached": False})
                raise LeftForLater
            attempt = await self._compute(key, operation, call, max_tokens)
        self.record(
            {
                **cell,
                "operation": operation,
                "attempt_id": attempt.attempt_id,
                "is_cached": attempt.run_id != self.shard.plan.run_id,
                "is_retokenized": attempt.is_retokenized,
                "prompt_tokens": len(prompt.token_ids) + len(prefix),
                "generated_tokens": len(attempt.token_ids) if max_tokens else 0,
                "seconds": attempt.seconds,
            }
        )
        return attempt

    def _turn(self, max_tokens: int) -> AbstractAsyncContextManager[None]:
        turns = self.session.turns_for(self._model)
        if turns is None:
            return nullcontext()
        return turns.wait(self.shard, self.question_key, fork=self.fork, max_tokens=max_tokens)

    async def _compute(
        self, key: str, operation: str, call: Callable[[], Awaitable[Reply]], max_tokens: int
    ) -> Attempt:
        session, tokenizer = self.session, self._model.tokenizer
        async with session.budget.reserve(max_tokens), self._turn(max_tokens):
            joined = session.clock.join()
            try:
                reply = await call()
            finally:
                seconds = session.clock.leave(joined)
            session.budget.spend(len(reply.token_ids) if max_tokens else 0)
        ids, top_ids = reply.token_ids, reply.top_token_ids
        is_text = operation != "top_tokens"
        attempt = Attempt(
            attempt_id=new_attempt_id(),
            cache_key=key,
            question_key=self.question_key,
            model_id=self._model_id,
            run_id=self.shard.plan.run_id,
            stage=self.stage,
            finish_reason=reply.finish_reason,
            is_retokenized=reply.is_retokenized,
            seconds=seconds,
            token_ids=ids,
            tokens=tokenizer.pieces(ids) if is_text else list(map(tokenizer.piece, ids)),
            probabilities=reply.probabilities,
            top_token_ids=top_ids,
            top_tokens=list(map(tokenizer.piece, top_ids)) if top_ids else None,
            top_probabilities=reply.top_probabilities,
        )
        self.shard.remember(attempt)
        (session.save_attempt or self.shard.unsaved.append)(attempt)
        return attempt
