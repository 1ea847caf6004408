"""Models behind a server: checked before use, retried, and shared among replicas."""

from ppcv.core.engines.servers.chat_route import ModelChangedError
from ppcv.core.engines.servers.checks import Check
from ppcv.core.engines.servers.connect import connect, diagnose
from ppcv.core.engines.servers.pool import ServerPool
from ppcv.core.engines.servers.server import Needs

__all__ = ["Check", "ModelChangedError", "Needs", "ServerPool", "connect", "diagnose"]
