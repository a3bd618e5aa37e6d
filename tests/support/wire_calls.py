"""Calling a model once or twice from a plain test."""

import asyncio

from bakeoff.core import Message
from bakeoff.models import CallError, Request, resolve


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
