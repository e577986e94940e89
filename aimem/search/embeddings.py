"""Text as vectors of length one, from a local ONNX model or an endpoint. It needs the `meaning` extra."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aimem.errors import AimemError
from aimem.sanitizer.gate import clean
from aimem.system import files, folders
from aimem.system.settings import Embeddings

Vectors = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Vectors]
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENS = 256


def folder_of(model: str) -> str:
    if model.startswith(("/", "~")):
        return os.path.expanduser(model)
    return os.path.join(folders.xdg("XDG_CACHE_HOME", ".cache"), "aimem", "models", model.replace("/", "--"))


def _weights(folder: str) -> str:
    found = (path for name in _WEIGHTS if os.path.isfile(path := f"{folder}/{name}"))
    return next(found, "") if os.path.isfile(f"{folder}/tokenizer.json") else ""


def download(model: str, folder: str) -> None:
    """Download a model from Hugging Face, unless it is there. Nothing else about a local model uses the network."""
    if _weights(folder) or model.startswith(("/", "~")):
        return
    from huggingface_hub import hf_hub_download

    def fetch(name: str) -> str:
        try:
            hf_hub_download(model, name, local_dir=folder)
        except Exception as error:  # Its faults have no common base.
            return str(error).partition("\n")[0][:200]
        return ""

    if problem := fetch("tokenizer.json") or (fetch(_WEIGHTS[0]) and fetch(_WEIGHTS[1])):
        raise AimemError(f"cannot download {model}: {problem}\nCheck the network, and that the model has ONNX weights.")
    shutil.rmtree(f"{folder}/.cache", ignore_errors=True)


@lru_cache(maxsize=1)
def load(settings: Embeddings) -> Embed:
    if settings.url:
        return partial(_from_endpoint, settings)
    if not (weights := _weights(folder := folder_of(settings.model))):
        remedy = (
            "It needs tokenizer.json and model.onnx." if settings.model[0] in "/~" else "`aimem reindex` downloads it."
        )
        raise AimemError(f"the model {settings.model} is not there.\n{remedy}")
    import onnxruntime
    import tokenizers

    try:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        described = {**files.read_json(f"{folder}/tokenizer.json"), "padding": None, "truncation": None}
        tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(described))
        tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # From version 1 on.
    except Exception as error:  # Neither library has an exception of its own to catch.
        raise AimemError(
            f"the model in {folder} cannot be loaded: {str(error)[:200]}\nDelete it, and get it again."
        ) from None

    def one(text: str) -> Vectors:
        ids = list(tokenizer.encode(text[: 8 * _TOKENS]).ids)
        tokens = np.array([ids[:-1][: _TOKENS - 1] + ids[-1:]], np.int64)
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        (output, *_) = session.run(None, {given.name: inputs[given.name] for given in session.get_inputs()})
        return np.asarray(output[0].mean(axis=0) if output.ndim == 3 else output[0])

    return lambda texts: _unit([one(text) for text in texts])


def _from_endpoint(settings: Embeddings, texts: Sequence[str]) -> Vectors:
    from aimem.search import endpoint
    from aimem.store import spend

    url = f"{settings.url.rstrip('/')}/embeddings"
    sent = [clean(text)[: 4 * _TOKENS] or "-" for text in texts]
    headers = (
        {"authorization": f"Bearer {key}"} if (key := endpoint.key_for("embeddings", url, settings.api_key_env)) else {}
    )
    meter = endpoint.Meter("embeddings", settings.daily_tokens, spend.estimate(" ".join(sent)))
    reply = endpoint.post(url, headers, {"model": settings.model, "input": sent}, meter, tries=2, seconds=20)
    try:
        by_index = {item["index"]: item["embedding"] for item in reply["data"]}
        return _unit([by_index[at] for at in range(len(sent))])
    except (KeyError, TypeError, ValueError):
        raise AimemError(f"{clean(url)} did not answer with vectors.\nCheck [embeddings] in your settings.") from None


def _unit(rows: Sequence[object]) -> Vectors:
    vectors = np.nan_to_num(np.array(rows, np.float32))
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))
