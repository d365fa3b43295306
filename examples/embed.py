"""Sentence embeddings from a published BERT-style model, with tenon.ops alone, on any backend.

    python embed.py "A cat sits on the mat." "The kitten rests on a rug." "Stocks fell today."

It needs safetensors and tokenizers, and huggingface_hub unless --model names a folder.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import numpy as np
import tenon
from safetensors.numpy import load_file
from tenon import Tensor, ops
from tokenizers import Tokenizer

FILES = ["config.json", "model.safetensors", "tokenizer.json"]


class Encoder:
    def __init__(self, model: str) -> None:
        folder = Path(model)
        if not folder.is_dir():
            from huggingface_hub import snapshot_download

            folder = Path(snapshot_download(model, allow_patterns=FILES))
        self.config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_padding()
        self.tokenizer.enable_truncation(min(256, self.config["max_position_embeddings"]))
        self.weights = {
            name: tenon.from_dlpack(array, device=tenon.current_device())
            for name, array in load_file(folder / "model.safetensors").items()
        }

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def linear(self, name: str, x: Tensor) -> Tensor:
        return ops.linear(x, *self.pair(name), transpose_weight=True)

    def norm(self, name: str, x: Tensor) -> Tensor:
        return ops.layer_norm(x, *self.pair(f"{name}.LayerNorm"), self.config["layer_norm_eps"])[0]

    def layer(self, name: str, x: Tensor, mask: Tensor) -> Tensor:
        by_head = (*x.shape[:2], self.config["num_attention_heads"], -1)
        query, key, value = (
            ops.transpose(
                ops.reshape(self.linear(f"{name}.attention.self.{part}", x), by_head), (0, 2, 1, 3)
            )
            for part in ("query", "key", "value")
        )
        mixed = ops.reshape(
            ops.transpose(ops.attention(query, key, value, mask), (0, 2, 1, 3)), x.shape
        )
        x = self.norm(
            f"{name}.attention.output",
            ops.add(x, self.linear(f"{name}.attention.output.dense", mixed)),
        )
        wide = ops.gelu(self.linear(f"{name}.intermediate.dense", x))
        return self.norm(f"{name}.output", ops.add(x, self.linear(f"{name}.output.dense", wide)))

    def __call__(self, sentences: list[str]) -> Tensor:
        """A unit vector for each sentence: the direction of the sum of its tokens' states."""
        encoded = self.tokenizer.encode_batch(sentences)
        ids = np.array([each.ids for each in encoded])
        present = ops.cast(np.array([each.attention_mask for each in encoded]), "bool")
        batch, length = ids.shape
        x = ops.embedding(ids, self.weights["embeddings.word_embeddings.weight"])
        for table, rows in (("position", np.arange(length)), ("token_type", np.zeros(1, int))):
            x = ops.add(
                x, ops.embedding(rows, self.weights[f"embeddings.{table}_embeddings.weight"])
            )
        x = self.norm("embeddings", x)
        mask = ops.reshape(present, (batch, 1, 1, length))
        for number in range(self.config["num_hidden_layers"]):
            x = self.layer(f"encoder.layer.{number}", x, mask)
        total = ops.sum(ops.where(ops.reshape(present, (batch, length, 1)), x, 0), axis=[1])
        return ops.divide(total, ops.sqrt(ops.sum(ops.multiply(total, total), [1], keepdim=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Embeds sentences, and shows how alike they are.")
    parser.add_argument("sentences", nargs="+")
    parser.add_argument(
        "--model",
        default="sentence-transformers/all-MiniLM-L6-v2",
        help="a name on huggingface.co, or a folder",
    )
    parser.add_argument("--output", "-o", help="a .npy file for the embeddings")
    options = parser.parse_args()
    embeddings = Encoder(options.model)(options.sentences).numpy()
    if options.output:
        np.save(options.output, embeddings)
    print(f"Similarity to the first sentence, on {tenon.current_device()}:")
    for sentence, similarity in zip(options.sentences, embeddings @ embeddings[0]):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    main()
