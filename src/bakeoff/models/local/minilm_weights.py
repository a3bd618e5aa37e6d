"""all-MiniLM-L6-v2's weights, converted once to CTranslate2's format without torch."""

from pathlib import Path
from typing import Any

from bakeoff.core import Cause
from bakeoff.models.base import CallError
from bakeoff.models.local import hub
from bakeoff.models.local.converted import kept_in

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
WEIGHTS = hub.PinnedFile(
    REPOSITORY,
    REVISION,
    "model.safetensors",
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    megabytes=90,
)
TOKENIZER = hub.PinnedFile(
    REPOSITORY,
    REVISION,
    "tokenizer.json",
    "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    megabytes=1,
)
LAYERS, HEADS = 6, 12
TOKEN_VECTORS = "token_vectors.npy"


def converted() -> Path:
    """The converted model's folder, made first if it is missing or damaged."""
    try:
        assets = Path(hub.client().cached_assets_path("bakeoff", "all-MiniLM-L6-v2", REVISION))
        return kept_in(assets / "float32", _convert, verify=True)
    except OSError as error:
        message = (
            f"Could not store the embedding model: {error}. "
            "It needs 210 MB; free some space, or set HF_HOME to a folder that you can write to."
        )
        raise CallError(Cause.SETUP, message) from error


def _convert(target: Path) -> None:
    """Fill CTranslate2's description of BERT from the safetensors file. Its own converter needs torch."""
    tokenizer, weights = TOKENIZER.fetch(), WEIGHTS.fetch()

    import numpy as np
    from ctranslate2.specs import Activation, TransformerEncoderModelSpec, TransformerEncoderSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    tensors = load_file(weights)

    def fill_norm(norm: Any, name: str) -> None:
        norm.gamma, norm.beta = tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    def fill_linear(linear: Any, *fused: str) -> None:
        linear.weight = np.concatenate([tensors[f"{name}.weight"] for name in fused])
        linear.bias = np.concatenate([tensors[f"{name}.bias"] for name in fused])

    encoder = TransformerEncoderSpec(
        LAYERS, HEADS, pre_norm=False, activation=Activation.GELU, layernorm_embedding=True
    )
    encoder.scale_embeddings = False
    words = encoder.embeddings[0].weight = tensors["embeddings.word_embeddings.weight"]
    first_segment = tensors["embeddings.token_type_embeddings.weight"][0]  # every text is one segment
    encoder.position_encodings.encodings = tensors["embeddings.position_embeddings.weight"] + first_segment
    fill_norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for index, layer in enumerate(encoder.layer):
        at, attention = f"encoder.layer.{index}", layer.self_attention
        fill_linear(attention.linear[0], *(f"{at}.attention.self.{x}" for x in ("query", "key", "value")))
        fill_linear(attention.linear[1], f"{at}.attention.output.dense")
        fill_norm(attention.layer_norm, f"{at}.attention.output.LayerNorm")
        fill_linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        fill_linear(layer.ffn.linear_1, f"{at}.output.dense")
        fill_norm(layer.ffn.layer_norm, f"{at}.output.LayerNorm")

    spec, known = TransformerEncoderModelSpec(encoder), Tokenizer.from_file(str(tokenizer))
    spec.register_vocabulary([known.id_to_token(index) for index in range(len(words))])
    spec.config.unk_token, spec.config.layer_norm_epsilon = "[UNK]", 1e-12
    spec.register_file(str(tokenizer), "tokenizer.json")
    spec.validate()
    spec.optimize()
    spec.save(str(target))
    np.save(target / TOKEN_VECTORS, words.astype(np.float16))
