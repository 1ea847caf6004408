"""A step's calls to a model: answered from the cache if possible, and always recorded."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import TypedDict, Unpack

from ppcv.core.engines.protocol import ModelInfo, Prompt, Reply, Sampling
from ppcv.core.engines.responses import generate_response
from ppcv.core.engines.timing import timed_call
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.keys import content_key, new_attempt_id
from ppcv.core.model.stages import BASELINES, STAGES, Stage
from ppcv.core.model.trace import Attempt, Call
from ppcv.core.runtime.concurrency import LeftForLater
from ppcv.core.runtime.models import Model
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.shard import Shard


class Cell(TypedDict, total=False):
    """Where in a question's grid a call belongs."""

    branch: int
    variant: int
    position: int


@dataclass(frozen=True)
class _Request:
    operation: str
    prompt: Prompt
    prefix: tuple[int, ...]
    key: str
    send: Callable[[], Awaitable[Reply]]
    max_tokens: int = 0

    @property
    def length(self) -> int:
        """The number of tokens in the prompt and the prefix."""
        return len(self.prompt.token_ids) + len(self.prefix)


def generation_key(
    stage: Stage,
    model_id: str,
    prompt: Prompt,
    prefix: tuple[int, ...],
    max_tokens: int,
    sampling: Sampling | None = None,
) -> str:
    """The cache key of a call to `generate`."""
    # Unset options are left out, so that adding an option changes no stored key.
    drawn = sampling and {name: v for name, v in asdict(sampling).items() if v is not None}
    options = [max_tokens, drawn, *filter(None, (prompt.thinking_budget, prompt.stop))]
    return _key(stage, model_id, "generate", prompt, prefix, options)


def _key(stage: Stage, model_id: str, operation: str, prompt: Prompt, *more: object) -> str:
    """A call's cache key: a hash of its stage, model, operation, prompt and arguments."""
    return content_key([stage.name, stage.version], model_id, operation, prompt.token_ids, *more)


@dataclass(frozen=True)
class CachedModel:
    """Calls for one question. They are cached under `stage`, and noted in `calls`."""

    _session: Session
    _shard: Shard
    _run_id: str
    _question_key: str
    _model: Model
    _model_id: str
    stage: Stage
    # A stage or a method.
    charged_to: str
    calls: list[Call]
    # To learn what the cache holds: nothing is sent or noted, and a miss raises LeftForLater.
    is_peeking: bool = False

    @property
    def tokenizer(self) -> Tokenizer:
        return self._model.tokenizer

    @property
    def info(self) -> ModelInfo:
        return self._model.engine.info

    def cached_as(self, stage: Stage) -> "CachedModel":
        """A copy that reads and writes another stage's cache."""
        return replace(self, stage=stage)

    async def generate(
        self,
        prompt: Prompt,
        prefix: tuple[int, ...] = (),
        *,
        max_tokens: int,
        sampling: Sampling | None = None,
        **cell: Unpack[Cell],
    ) -> Attempt:
        generate = partial(generate_response, self._model.engine, self.tokenizer)
        send = partial(generate, prompt, prefix, max_tokens=max_tokens, sampling=sampling)
        key = generation_key(self.stage, self._model_id, prompt, prefix, max_tokens, sampling)
        request = _Request("generate", prompt, prefix, key, send, max_tokens)
        return await self._call(request, cell)

    async def score(self, prompt: Prompt, path: tuple[int, ...], **cell: Unpack[Cell]) -> Attempt:
        send = partial(self._model.engine.score, prompt, path)
        key = _key(self.stage, self._model_id, "score", prompt, path, None)
        return await self._call(_Request("score", prompt, path, key, send), cell)

    async def own_probability(
        self, prompt: Prompt, sample: Attempt, **cell: Unpack[Cell]
    ) -> float | None:
        """A whole response's mean probability. On TGI and SGLang, a sample's costs another call."""
        if sample.mean_probability is None and "score" in self.info.abilities:
            sample = await self.score(prompt, tuple(sample.token_ids), **cell)
        return sample.mean_probability

    def length_of(self, attempt: Attempt) -> int | None:
        """The number of generated tokens; None if a chat endpoint reported no usage."""
        is_chat = self.info.engine == "chat" or attempt.prompt_tokens is not None
        return attempt.generated_tokens if is_chat else attempt.length

    async def top_tokens(
        self, prompt: Prompt, prefix: tuple[int, ...], *, count: int, **cell: Unpack[Cell]
    ) -> Attempt:
        send = partial(self._model.engine.top_tokens, prompt, prefix, count=count)
        key = _key(self.stage, self._model_id, "top_tokens", prompt, prefix, count)
        return await self._call(_Request("top_tokens", prompt, prefix, key, send), cell)

    async def _call(self, request: _Request, cell: Cell) -> Attempt:
        """Take the attempt from the cache or compute it, and record the call."""
        key = (self._run_id, self._question_key, request.key)
        attempt, is_computed = self._shard.cache.get(key), False
        if self._session.dry_counts and not self.is_peeking:
            counts = self._session.dry_counts[STAGES.get(self.charged_to, BASELINES).name]
            counts["cached_calls" if attempt else "known_misses"] += 1
            counts["cached_tokens"] += attempt.length if attempt and request.max_tokens else 0
        if attempt is None:
            if self.is_peeking or self._session.dry_counts:
                raise LeftForLater
            # Methods run side by side, and may want the same call at the same time.
            async with self._session.lock_for(self._shard.number, *key):
                is_computed = key not in self._shard.cache
                attempt = await self._compute(request) if is_computed else self._shard.cache[key]
        if not self.is_peeking:
            call = Call(
                self.charged_to,
                request.operation,
                attempt.attempt_id,
                is_cached=attempt.run_id != self._run_id,
                is_retokenized=attempt.is_retokenized,
                prompt_tokens=attempt.prompt_tokens if request.prompt.is_chat else request.length,
                generated_tokens=self.length_of(attempt) if request.max_tokens else 0,
                seconds=attempt.seconds,
                **cell,
            )
            self.calls.append(call)
            self._session.progress.note_call(key[:2], call, is_computed=is_computed)
        return attempt

    async def _compute(self, request: _Request) -> Attempt:
        """Send the request to the model, charge it, and cache and save its attempt."""
        session, shard, tokenizer = self._session, self._shard, self.tokenizer
        most = request.max_tokens
        async with session.budget.reserve(most):
            joined = session.clock.join()
            try:
                with timed_call() as timing:
                    reply = await request.send()
            finally:
                seconds = session.clock.leave(joined)
            # A reply of unknown length may have been as long as was allowed.
            length = most if request.prompt.is_chat else len(reply.token_ids)
            generated = length if reply.generated_tokens is None else reply.generated_tokens
            generated *= request.operation == "generate"
            session.budget.spend(generated)
        ids, top_ids, prefix = reply.token_ids, reply.top_token_ids, request.prefix
        is_text = request.operation != "top_tokens"
        attempt = Attempt(
            attempt_id=new_attempt_id(),
            cache_key=request.key,
            question_key=self._question_key,
            model_id=self._model_id,
            run_id=self._run_id,
            stage=self.stage.name,
            finish_reason=reply.finish_reason,
            is_retokenized=reply.is_retokenized,
            seconds=seconds,
            latency=timing.latency,
            retries=timing.retries,
            prompt=request.prompt.text + (tokenizer.continuation_text(prefix) if prefix else ""),
            token_ids=ids,
            tokens=reply.tokens
            or (tokenizer.pieces(ids) if is_text else list(map(tokenizer.piece, ids))),
            probabilities=reply.probabilities,
            top_token_ids=top_ids,
            top_tokens=list(map(tokenizer.piece, top_ids)) if top_ids else None,
            top_probabilities=reply.top_probabilities,
            prompt_tokens=reply.prompt_tokens,
            generated_tokens=reply.generated_tokens,
        )
        shard.cache[self._run_id, attempt.question_key, attempt.cache_key] = attempt
        (session.save_attempt or shard.unsaved.append)(attempt)
        return attempt
