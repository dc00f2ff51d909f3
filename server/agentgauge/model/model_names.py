"""Recognises a model that is named by its file, as local servers do, which reveals a folder."""

import re
from functools import lru_cache

# A gateway can put its own name and a slash before the path.
_PATH = re.compile(r"^(?:[/~.]|[a-z]:/|file:)|\\|[^:]//|\.(?:gguf|ggml|bin|safetensors|onnx|pt)$")


@lru_cache(maxsize=256)
def is_path(model: str) -> bool:
    return _PATH.search(model.lower()) is not None
