"""What a chat endpoint accepts, as learnt from its refusals of trial calls."""

import asyncio
import re
from dataclasses import dataclass, field

from ppcv.core.engines.servers.completions import Completion

TRIAL_LIMIT = 256
# Endpoints differ in which of these they take, and a refusal names the one that it is about.
_OPTIONAL = ("top_logprobs", "logprobs", "seed", "temperature", "max_tokens", "stop")
_UNSUPPORTED = re.compile(r"unsupported|not (supp|allow|permit)|unknown|unrecog|deprecated|instead")
_TOO_HIGH = re.compile(r"too (high|large|big)|at most|exceed|range|(less|greater) than|\d{3}\d")


@dataclass
class EndpointCapabilities:
    """What trial calls showed of an endpoint, for one setting of its thinking options."""

    trial: Completion | None = None
    # The options that are left out of requests.
    refused: set[str] = field(default_factory=set)
    # The model that answers, which may be a dated version of the one asked for.
    reported_model: str | None = None
    min_tokens: int = 1
    trial_limit: int = TRIAL_LIMIT
    is_known: bool = False
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def thinks(self) -> bool:
        return bool(self.trial and self.trial.shows_thinking)

    def adapt_to(self, refusal: str) -> bool:
        """Change the next trial as this refusal suggests. False if nothing is left to change."""
        refusal = refusal.lower().replace("log probabilities", "logprobs")
        left = [name for name in _OPTIONAL if name not in self.refused]
        # A limit that is too high is refused by name too, and another name would hide that.
        if not _UNSUPPORTED.search(refusal) or _TOO_HIGH.search(refusal):
            left = [name for name in left if name != "max_tokens"]
        name = next((name for name in left if name in refusal), None)
        if name is None and self.trial_limit > TRIAL_LIMIT:
            self.trial_limit = TRIAL_LIMIT
            return True
        # Where none is named, logprobs are the likeliest cause.
        if name in ("logprobs", None) and "logprobs" in left:
            self.refused |= {"logprobs", "top_logprobs"}
            return True
        if name:
            self.refused.add(name)
        return name is not None
