"""Models: one small async protocol, and a file for each provider that implements it."""

from bakeoff.models.base import CallError, Model, Reply, Request
from bakeoff.models.function import cached
from bakeoff.models.registry import ModelLike, is_model_name, resolve

__all__ = ["CallError", "Model", "ModelLike", "Reply", "Request", "cached", "is_model_name", "resolve"]
