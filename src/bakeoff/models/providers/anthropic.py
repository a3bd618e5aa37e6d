"""`anthropic:`."""

import json
from typing import TYPE_CHECKING, Any

from bakeoff.models.base import Reply, Request
from bakeoff.models.providers import anthropic_wire
from bakeoff.models.providers.endpoint import Service
from bakeoff.models.providers.faults import read_json
from bakeoff.models.providers.remote import RemoteModel

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic


class AnthropicModel(RemoteModel):
    service = Service(
        "https://api.anthropic.com", ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "ANTHROPIC_BASE_URL"
    )
    priced_as = "anthropic"
    _client: "AsyncAnthropic | None" = None

    @property
    def client(self) -> "AsyncAnthropic":
        if self._client is None:
            import anthropic
            import httpx2

            headers: dict[str, Any] = {"Authorization": anthropic.omit, **self.endpoint.auth_headers}
            self._client = anthropic.AsyncAnthropic(
                api_key=self.endpoint.key or "unused",  # given none, the SDK looks for its own
                base_url=self.endpoint.url.removesuffix("/v1"),
                default_headers=headers,
                default_query=self.endpoint.query,
                max_retries=0,
                timeout=None,
                open_telemetry=False,
                # To aiohttp, 0 means no limit.
                http_client=anthropic.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=0)),
            )
        return self._client

    def _load(self) -> object:
        return self.client

    async def _send(self, request: Request) -> Reply:
        import anthropic
        import httpx2

        try:
            response = await self.client.post(
                "/v1/messages",
                cast_to=httpx2.Response,
                content=json.dumps(anthropic_wire.request_body(self.model, request)).encode(),
                options={"headers": anthropic_wire.request_headers(request)},
            )
        except anthropic.APIStatusError as error:
            response = error.response
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            raise self.unreachable(error) from None
        body = read_json(response.status_code, response.content, response.headers)
        return anthropic_wire.read_reply(body, self.prices)

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()
