"""`openai:`, and the base of every provider that speaks OpenAI's protocol."""

import json
from typing import TYPE_CHECKING, Any

from bakeoff.core import Cause
from bakeoff.models.base import CallError, Reply, Request, Task
from bakeoff.models.providers import openai_wire
from bakeoff.models.providers.endpoint import Service
from bakeoff.models.providers.faults import read_json
from bakeoff.models.providers.remote import RemoteModel
from bakeoff.models.spec import ModelSpec

if TYPE_CHECKING:
    from openai import AsyncOpenAI


class OpenAICompatible(RemoteModel):
    tasks: frozenset[Task] = frozenset({"chat", "complete", "embed"})
    limit_field = "max_tokens"
    _client: "AsyncOpenAI | None" = None

    @property
    def client(self) -> "AsyncOpenAI":
        if self._client is None:
            import httpx2
            import openai

            self._client = openai.AsyncOpenAI(
                api_key=self.endpoint.key or "unused",
                base_url=self.endpoint.url,
                default_query=self.endpoint.query,
                max_retries=0,
                timeout=None,
                # To aiohttp, 0 means no limit.
                http_client=openai.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=0)),
            )
            self.headers = self._headers()
        return self._client

    def _load(self) -> object:
        return self.client

    def _headers(self) -> dict[str, Any]:
        from openai import omit

        # The SDK fills these from OpenAI's variables, which are no other host's business.
        ambient = dict.fromkeys(("Authorization", "OpenAI-Organization", "OpenAI-Project"), omit)
        return ambient | self.endpoint.auth_headers

    def request_body(self, request: Request) -> dict[str, Any]:
        return openai_wire.request_body(self.model, request, self.limit_field)

    def read_reply(self, body: Any, request: Request) -> Reply:
        return openai_wire.read_reply(body, request.task, self.prices)

    def _path(self, task: Task) -> str:
        return openai_wire.PATHS[task]

    async def _send(self, request: Request) -> Reply:
        body = self.request_body(request)
        try:
            return self.read_reply(await self._post(self._path(request.task), body), request)
        except CallError as error:
            # Older servers know only one name for the limit, and newer models only the other.
            if "max_tokens" in body and request.task == "chat" and _wants_newer_limit(error):
                self.limit_field = "max_completion_tokens"
                return await self._send(request)
            raise

    async def _post(self, path: str, body: dict[str, Any]) -> Any:
        """Through the SDK's plain `post`, which spares the cost of typing the request and the reply."""
        import httpx2
        import openai

        client = self.client
        try:
            response = await client.post(
                path,
                cast_to=httpx2.Response,
                content=json.dumps(body).encode(),
                options={"headers": self.headers},
            )
        except openai.APIStatusError as error:
            response = error.response
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self.unreachable(error) from None
        return read_json(response.status_code, response.content, response.headers)

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()


def _wants_newer_limit(error: CallError) -> bool:
    return error.cause is Cause.REJECTED and "'max_completion_tokens' instead" in error.message


class OpenAIModel(OpenAICompatible):
    service = Service("https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")
    priced_as = "openai"

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        if self.endpoint.url == self.service.url:
            self.limit_field = "max_completion_tokens"
