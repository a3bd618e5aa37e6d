"""The least that a program on the openai SDK can do: `bare_loop.py URL PAIRS`. It stores nothing."""

import asyncio
import json
import sys
from pathlib import Path

import openai


def prompts(path):
    for row in map(json.loads, Path(path).read_text("utf-8").splitlines()):
        for one, other in ("AB", "BA"):
            yield "\n".join(
                ("Judge these. " * 110, row["question"], row[f"response_{one}"], row[f"response_{other}"])
            )


async def main(url, remaining):
    async with openai.AsyncOpenAI(
        base_url=url, api_key="unused", http_client=openai.DefaultAioHttpClient()
    ) as client:

        async def work():
            for prompt in remaining:
                reply = await client.chat.completions.create(
                    model="judge", messages=[{"role": "user", "content": prompt}]
                )
                json.loads(reply.choices[0].message.content)

        await asyncio.gather(*(work() for _ in range(64)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], prompts(sys.argv[2])))
