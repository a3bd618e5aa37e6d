"""Calling a model once or twice from a plain test."""

import asyncio

from bakeoff.core import Message
from bakeoff.engine import Engine, EngineSettings
from bakeoff.models import CallError, Request, resolve
from bakeoff.store import Workspace

KEYS = {
    "openai": "OPENAI_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
    "groq": "GROQ_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "together": "TOGETHER_API_KEY",
    "vllm": "VLLM_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "vertex": "GOOGLE_API_KEY",
    "ollama": "OLLAMA_API_KEY",
}


def with_engine(model, work, **settings):
    """What `await work(engine, model)` gives."""

    async def run():
        with Workspace(create=True) as workspace:
            async with Engine(workspace, EngineSettings(**settings)).using([model]) as engine:
                return await work(engine, model)

    return asyncio.run(run())


def through_engine(*calls, **settings):
    """The Reply or Failure of each (model, text), asked in turn in one run."""

    async def run():
        with Workspace(create=True) as workspace:
            async with Engine(workspace, EngineSettings(**settings)).using(
                model for model, _ in calls
            ) as engine:
                return [await engine.ask(model, request(text), lambda reply: reply) for model, text in calls]

    return asyncio.run(run())


def request(text="Hi", **fields):
    return Request((Message("user", text),), **fields)


def outcomes(spec, *requests):
    """Each request's Reply or CallError, from one opened model."""

    async def run():
        model = resolve(spec)
        results = []
        try:
            await model.open()
            for each in requests:
                try:
                    results.append(await model.call(each))
                except CallError as error:
                    results.append(error)
        finally:
            await model.aclose()
        return results

    return asyncio.run(run())


def ask(spec, text="Hi", **fields):
    return outcomes(spec, request(text, **fields))[0]


def identity(spec):
    async def run():
        model = resolve(spec)
        try:
            return await model.open()
        finally:
            await model.aclose()

    return asyncio.run(run())
