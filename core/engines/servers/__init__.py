"""Models behind TGI, vLLM or SGLang: checked before use, retried, and shared among replicas."""

from ppcv.core.engines.servers.checks import Check, Needs
from ppcv.core.engines.servers.connect import connect, diagnose
from ppcv.core.engines.servers.pool import ServerPool

__all__ = ["Check", "Needs", "ServerPool", "connect", "diagnose"]
