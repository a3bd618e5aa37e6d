"""`azure:DEPLOYMENT`, on Azure OpenAI."""

from dataclasses import replace
from urllib.parse import quote, urlsplit

from bakeoff.models.providers.endpoint import Endpoint, Service, locate
from bakeoff.models.providers.openai import OpenAICompatible
from bakeoff.models.spec import ModelSpec


class AzureModel(OpenAICompatible):
    service = Service(
        None,
        ("AZURE_OPENAI_API_KEY",),
        "AZURE_OPENAI_ENDPOINT",
        domains=("azure.com", "azure.us", "azure.cn", "api.cognitive.microsoft.com"),
    )
    priced_as = "azure"
    limit_field = "max_completion_tokens"

    def _locate(self, spec: ModelSpec) -> Endpoint:
        """Takes the resource's address, its v1 URL, or the portal's whole target URI."""
        endpoint = locate(spec, self.service)
        url = endpoint.url.removesuffix("/chat/completions").removesuffix("/embeddings")
        if urlsplit(url).path in ("", "/openai"):
            versioned = "api-version" in endpoint.query
            route = f"deployments/{quote(spec.model)}" if versioned else "v1"
            url = f"{url.removesuffix('/openai')}/openai/{route}"
        return replace(endpoint, url=url, identity=endpoint.identity.replace(endpoint.url, url, 1))

    def _credentials(self) -> dict[str, str]:
        return super()._credentials() | ({"api-key": self.endpoint.key} if self.endpoint.key else {})
