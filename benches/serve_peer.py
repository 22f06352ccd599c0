"""The peer of `serve.py`: River's logistic regression behind FastAPI. It saves nothing."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from river import linear_model

app = FastAPI()
model = linear_model.LogisticRegression()


class Row(BaseModel):
    features: dict[str, float]


class Labelled(Row):
    label: str


# The handlers are async, so no request pays for a thread.
@app.post("/models/m/predict")
async def predict(row: Row) -> dict[str, Any]:
    chance = model.predict_proba_one(row.features)[True]
    return {"prediction": "yes" if chance >= 0.5 else "no", "probabilities": {"no": 1 - chance, "yes": chance}}


@app.post("/models/m/learn")
async def learn(row: Labelled) -> dict[str, Any]:
    answer = await predict(row)
    model.learn_one(row.features, row.label == "yes")
    return answer
