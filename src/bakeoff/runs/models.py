"""From what a job is told of a model to the object that calls it."""

from bakeoff.models import Model, ModelLike, resolve
from bakeoff.runs.options import JobOptions


def model_for(spec: ModelLike, options: JobOptions) -> Model:
    return resolve(spec, trust_remote_code=options.get("trust_remote_code", False))
