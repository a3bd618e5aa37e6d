"""The SQLite workspace: every reply, run and label."""

from bakeoff.store.calls import StoredReply
from bakeoff.store.workspace import Workspace, default_home

__all__ = ["StoredReply", "Workspace", "default_home"]
