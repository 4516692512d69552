"""Text to vectors."""

import hashlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bench.demo.text import Vocabulary, terms
from bench.errors import BadInput, MissingExtra

Vectors = NDArray[np.int8]  # one vector, or one in each row; compared by cosine
Embedder = Callable[[str], Vectors]

_MINILM = "Xenova/all-MiniLM-L6-v2"


def quantise(vectors: NDArray[np.floating]) -> Vectors:
    largest = np.abs(vectors).max(axis=-1, keepdims=True)
    rounded: Vectors = np.rint(vectors * (127 / np.maximum(largest, 1e-9))).astype(np.int8)
    return rounded


def hashed_embedder(vocabulary: Vocabulary, dimensions: int) -> Embedder:
    """A random projection of rarity-weighted terms: each term's hash gives its direction."""
    width = -(-dimensions // 8)

    def embed(text: str) -> Vectors:
        words = sorted(terms(text)) or [text]
        digests = b"".join(hashlib.shake_128(word.encode()).digest(width) for word in words)
        bits = np.frombuffer(digests, np.uint8).reshape(len(words), width)
        signs = np.unpackbits(bits, axis=1, count=dimensions).astype(np.float32) - 0.5
        weights = np.array([vocabulary.weight(word) for word in words], np.float32)
        return quantise(np.einsum("w,wd->d", weights, signs))

    return embed


def minilm_embedder() -> Embedder:
    try:
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer, Truncation
    except ImportError:
        raise MissingExtra("embedder: minilm", "models") from None
    try:
        model = hf_hub_download(_MINILM, "onnx/model.onnx")
        tokenizer = Tokenizer.from_file(hf_hub_download(_MINILM, "tokenizer.json"))
    except OSError as error:
        raise BadInput(f"cannot download {_MINILM}: {error}") from None
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=256)
    encode = tokenizer.compile().encode
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)

    def embed(text: str) -> Vectors:
        ids = np.array([encode(text).ids], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return quantise(session.run(None, inputs)[0][0].mean(axis=0))

    return embed
