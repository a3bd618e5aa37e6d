import asyncio

import numpy as np
import pytest

from bakeoff.core import BakeoffError, Message
from bakeoff.models.base import Request
from bakeoff.models.local import hub, minilm
from bakeoff.models.local.minilm import MiniLM, embed, unreadable_share

TEXTS = ["A much longer sentence about the tax law of several countries.", "A cat", "", "word " * 200]


def test_vectors_are_those_of_sentence_transformers():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name)
    for text, vector in zip(TEXTS, embed(TEXTS), strict=True):
        mean = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)
        assert vector == pytest.approx(torch.nn.functional.normalize(mean, dim=0).detach().numpy(), abs=1e-4)


def test_text_beyond_the_window_counts():
    start = "This is a preamble. " * 60
    cats, taxes, topic = embed([start + "Cats purr. " * 60, start + "Taxes rise. " * 60, "Cats purr."])
    assert cats @ topic > taxes @ topic + 0.1
    assert np.linalg.norm(cats) == pytest.approx(1, abs=1e-5)


def test_no_texts_give_no_rows():
    assert embed([]).shape == (0, 384)


def test_callers_can_tell_what_the_model_cannot_read():
    assert (unreadable_share("Café au lait"), unreadable_share(""), unreadable_share("猫狗")) == (0, 0, 1)


def test_the_model_embeds_each_message():
    async def scenario():
        model = MiniLM()
        await model.open()
        replies = await asyncio.gather(*(model.call(Request((Message("user", t),), "embed")) for t in TEXTS))
        await model.aclose()
        return np.array([reply.values for reply in replies])

    assert asyncio.run(scenario()) == pytest.approx(embed(TEXTS), abs=1e-5)


def test_a_failed_download_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(hub.client().constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub.client().constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub.client(), "cached_assets_path", lambda *_: tmp_path)
    minilm._folder.cache_clear()
    minilm._tokenizer.cache_clear()
    with pytest.raises(BakeoffError, match="Could not download sentence-transformers/all-MiniLM-L6-v2"):
        embed(["text"])
