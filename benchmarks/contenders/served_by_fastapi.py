"""The usual way to serve a table's model: FastAPI round a scikit-learn pipeline. benchmarks/serving.py starts it."""

import json
import socket
import sys

import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import create_model
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

table, label, kinds, hidden = *sys.argv[1:3], *map(json.loads, sys.argv[3:])
numbers, categories, texts = (
    [name for name in kinds if kinds[name] == kind] for kind in ("number", "category", "words")
)
frame = pd.read_csv(table)
encoder = make_column_transformer(
    (make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()), numbers),
    (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories),
    *((TfidfVectorizer(min_df=2, binary=True), name) for name in texts),
)
blanks = dict.fromkeys(categories + texts, "")
as_text = dict.fromkeys(blanks, str)
pipeline = make_pipeline(encoder, MLPClassifier(hidden, max_iter=20, tol=1, n_iter_no_change=5))
pipeline.fit(frame[list(kinds)].fillna(blanks).astype(as_text), frame[label])
classes = pipeline.classes_.tolist()
Row = create_model("Row", **{name: (float | None if name in numbers else str | int | None, None) for name in kinds})
app = FastAPI()


@app.post("/predict")
async def predict(rows: list[Row]) -> list[dict]:  # `async` is the faster here, since it spares a thread
    cells = [{name: str(value or "") if name in blanks else value for name, value in row} for row in rows]
    return [
        {"class": classes[each.argmax()], **{f"p_{name}": p for name, p in zip(classes, each.tolist(), strict=True)}}
        for each in pipeline.predict_proba(pd.DataFrame(cells))
    ]


listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
