"""Prints Model2Vec's own tokens and vector for each text in a JSON file. Usage: embed.py MODEL_FOLDER FILE"""

import json
import sys
from pathlib import Path

from model2vec import StaticModel

model = StaticModel.from_pretrained(sys.argv[1])
texts: list[str] = json.loads(Path(sys.argv[2]).read_text())
vectors = model.encode(texts, max_length=None, use_multiprocessing=False).tolist()
print(json.dumps({"tokens": model.tokenize(texts), "vectors": vectors}))
