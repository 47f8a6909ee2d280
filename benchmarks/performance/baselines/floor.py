"""Lower bound on latency: Flask decodes typed rows and computes nothing."""

import msgspec
from flask import Flask, Response, request

app = Flask(__name__)


class Record(msgspec.Struct, gc=False):
    id: str
    score: float
    correct: bool


class TraceRequest(msgspec.Struct):
    records: list[Record]
    thresholds: list[float]


decoder = msgspec.json.Decoder(TraceRequest)


@app.get("/healthz")
def get_health():
    return {}


@app.post("/trace")
def post_trace():
    decoder.decode(request.get_data())
    return Response(b"{}", content_type="application/json")
