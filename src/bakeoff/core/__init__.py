"""The types that every other package shares. Imports nothing but the standard library."""

from bakeoff.core.case import Case, Image, Label, Message
from bakeoff.core.errors import BakeoffError, InputError, WorkspaceError, missing_extra
from bakeoff.core.estimate import Estimate
from bakeoff.core.judgment import Cause, Failure, Judgment
from bakeoff.core.run import Row, Run, Status
from bakeoff.core.usage import Usage

__all__ = [
    "BakeoffError",
    "Case",
    "Cause",
    "Estimate",
    "Failure",
    "Image",
    "InputError",
    "Judgment",
    "Label",
    "Message",
    "Row",
    "Run",
    "Status",
    "Usage",
    "WorkspaceError",
    "missing_extra",
]
