"""Baseline service with FastAPI, pydantic and NumPy. It returns the same counts and id lists.

It has no fingerprint, notices, explanations, metrics or logs.
"""

from itertools import pairwise

import numpy as np
from fastapi import FastAPI, HTTPException, Response
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

app = FastAPI()


class Record(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    id: str | int
    score: float | None
    correct: bool


class TraceRequest(BaseModel):
    records: list[Record] = Field(min_length=1)
    thresholds: list[float] = Field(min_length=2)


@app.get("/healthz")
async def get_health():
    return {}


@app.post("/trace")
async def post_trace(request: TraceRequest):
    ids = np.array([record.id for record in request.records], object)
    if len(set(ids)) < len(ids):
        raise HTTPException(422, "ids must be unique")
    score = np.array([record.score for record in request.records], float)
    wrong = ~np.array([record.correct for record in request.records])

    def build_tally(mask):
        count, errors = int(mask.sum()), int((mask & wrong).sum())
        rate = errors / count if count else None
        return {"count": count, "correct": count - errors, "wrong": errors, "error_rate": rate}

    def build_part(mask):
        id_lists = {"ids": ids[mask].tolist(), "wrong_ids": ids[mask & wrong].tolist()}
        return build_tally(mask) | id_lists

    def build_selection(mask, threshold):
        return build_tally(mask) | {"threshold": threshold, "coverage": float(mask.mean())}

    transitions = []
    for start, end in pairwise(request.thresholds):
        before, after = score >= start, score >= end
        transitions.append(
            {
                "before": build_selection(before, start),
                "after": build_selection(after, end),
                "kept": build_part(before & after),
                "removed": build_part(before & ~after),
                "added": build_part(after & ~before),
            }
        )
    return Response(to_json({"transitions": transitions}), media_type="application/json")
