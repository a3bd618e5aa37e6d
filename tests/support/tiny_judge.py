"""A Granite of random weights and one token a byte, for the local judge's code path."""

import json

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from bakeoff.models.local import judge_weights

SPECIAL = ["<|end_of_text|>", "<|start_of_role|>", "<|end_of_role|>"]
SHAPE = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 261,
    "rope_theta": 1e4,
    "rms_norm_eps": 1e-5,
    "attention_multiplier": 0.11,
    "embedding_multiplier": 3.0,
    "residual_multiplier": 0.6,
    "logits_scaling": 8.0,
}


def tiny_judge(folder):
    """Fills the folder with converted weights. Gives the same model in transformers, and its tokenizer."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from safetensors.torch import save_file

    tokens = [*SPECIAL, "Yes", "No", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIAL)
    torch.manual_seed(0)
    config = transformers.GraniteConfig(**SHAPE, tie_word_embeddings=True, initializer_range=0.2)
    model = transformers.GraniteForCausalLM(config).to(torch.bfloat16).eval()

    source = folder / "source"
    source.mkdir()
    tokenizer.save(str(source / "tokenizer.json"))
    (source / "config.json").write_text(json.dumps(SHAPE))
    save_file(model.model.state_dict(prefix="model."), source / "weights")
    judge_weights.convert(source / "config.json", source / "tokenizer.json", [source / "weights"], folder)
    return model.float(), tokenizer
