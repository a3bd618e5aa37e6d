"""`groq:`."""

from bakeoff.models.base import Task
from bakeoff.models.providers.endpoint import Service
from bakeoff.models.providers.openai import OpenAICompatible


class GroqModel(OpenAICompatible):
    service = Service("https://api.groq.com/openai/v1", ("GROQ_API_KEY",))
    priced_as = "groq"
    tasks: frozenset[Task] = frozenset({"chat"})
    gives_probabilities = False
    limit_field = "max_completion_tokens"
