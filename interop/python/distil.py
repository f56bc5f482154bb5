"""Distils a static embedding model from all-MiniLM-L6-v2, and saves it in Model2Vec's format.

Usage: distil.py WORDNET_FOLDER OUTPUT_FOLDER

Each token starts as the teacher's vector for it. The table is then fitted so that
the sum of a text's tokens points where the teacher's vector for that text does.
The texts are WordNet's glosses, so it sees no relevance set.
"""

import random
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from model2vec import StaticModel
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from tokenizers import Tokenizer

Table = NDArray[np.float32]

TEACHER = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers/all-MiniLM-L6-v2
DIMENSIONS, GLOSSES, RIDGE = 256, 60_000, 0.3
START, END = 101, 102


def teach(texts: list[list[int]]) -> Table:
    """Returns the teacher's vectors at length 1, less their mean."""
    session = onnxruntime.InferenceSession(hf_hub_download(TEACHER, "onnx/model.onnx"))
    vectors = np.zeros((len(texts), 384), np.float32)
    lengths = np.array([len(text) for text in texts])
    for length in np.unique(lengths):  # a batch of one length needs no padding
        rows = np.flatnonzero(lengths == length)
        for batch in np.array_split(rows, 1 + len(rows) * (length + 2) // 2048):
            ids = np.array([[START, *texts[row], END] for row in batch])
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[batch] = session.run(None, inputs)[0].mean(axis=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= vectors.mean(axis=0)
    return vectors


def glosses(wordnet: Path) -> list[str]:
    lines = [line for path in sorted(wordnet.glob("data.*")) for line in path.read_text().splitlines() if "| " in line]
    texts = [f"{line.split()[4].replace('_', ' ')}: {line.split('| ')[1].split(';')[0]}" for line in lines]
    return random.Random(1).sample(texts, GLOSSES)


def fit(start: Table, texts: list[list[int]], targets: Table) -> Table:
    """Ridge regression toward the starting table, by conjugate gradients."""
    values = [len(text) ** -0.5 for text in texts for _ in text]
    places = ([row for row, text in enumerate(texts) for _ in text], [token for text in texts for token in text])
    bags = csr_matrix((values, places), shape=(len(texts), len(start)), dtype=np.float32)
    scale = np.asarray(bags.multiply(bags).sum(axis=0)).reshape(-1, 1) + RIDGE
    table, residual = start.copy(), bags.T @ (targets - bags @ start)
    direction = residual / scale
    for _ in range(20):
        bent, before = bags.T @ (bags @ direction) + RIDGE * direction, (residual**2 / scale).sum()
        step = before / (direction * bent).sum()
        table, residual = table + step * direction, residual - step * bent
        direction = residual / scale + (residual**2 / scale).sum() / before * direction
    return table


def main(wordnet: str, output: str) -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(TEACHER, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    texts = [each.ids for each in tokenizer.encode_batch(glosses(Path(wordnet)), add_special_tokens=False)]
    table = fit(teach([[token] for token in range(tokenizer.get_vocab_size())]), texts, teach(texts))
    axes = np.linalg.eigh(table.T @ table).eigenvectors[:, ::-1][:, :DIMENSIONS]
    StaticModel(vectors=table @ axes, tokenizer=tokenizer, normalize=True).save_pretrained(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
