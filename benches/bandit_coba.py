"""`onlearn.Bandit` as a learner in experiments of the coba package, beside the learners that come with it.

Prints each learner's mean reward on a scale where random choices earn 0 and the best ones 1.
"""

import argparse
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import coba
import numpy as np

import onlearn
from bandit import table


def record(features: Any, prefix: str) -> dict[str, Any]:
    """coba's features are nothing, one value, a sequence or a dict."""
    if features is None or isinstance(features, dict):
        return features or {}
    values = [features] if isinstance(features, str | int | float) else features
    return {f"{prefix}{at}": value for at, value in enumerate(values)}


class Learner:
    def __init__(self, algorithm: str) -> None:
        self.params = {"family": f"onlearn {algorithm}"}
        self.bandit = onlearn.Bandit(algorithm=algorithm)

    def predict(self, context: Any, actions: Sequence[Any]) -> tuple[Any, float]:
        offer: dict[Hashable, Any] = {repr(action): record(action, "a") for action in actions}
        name, probability = self.bandit.choose(record(context, "x"), offer)
        return next(action for action in actions if repr(action) == name), probability

    def learn(self, context: Any, action: Any, reward: float, probability: float) -> None:
        self.bandit.learn_one(record(context, "x"), repr(action), reward, probability)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    coba.CobaContext.logger = coba.NullLogger()
    rows, seeds, make = options.rows, list(range(1, options.seeds + 1)), coba.Environments
    worlds = {
        "linear": make.from_linear_synthetic(rows, seed=seeds),
        "linear, actions without features": make.from_linear_synthetic(rows, n_action_features=0, seed=seeds),
        "neighbors": make.from_neighbors_synthetic(rows, seed=seeds),
        "kernel": make.from_kernel_synthetic(rows, seed=seeds),
        "mlp": make.from_mlp_synthetic(rows, seed=seeds),
    }
    learners = {
        "auto": lambda: Learner("auto"),
        "auto-linear": lambda: Learner("auto-linear"),
        "VW epsilon": coba.VowpalEpsilonLearner,
        "VW SquareCB": coba.VowpalSquarecbLearner,
        "VW bag": coba.VowpalBagLearner,
        "LinUCB": coba.LinUCBLearner,
    }

    def scores(world: Any) -> Iterator[float]:
        rewards = np.array([[list(map(turn["rewards"], turn["actions"])) for turn in one.read()] for one in world])
        random, best = rewards.mean(axis=(1, 2)), rewards.max(axis=2).mean(axis=1)
        for learner in learners.values():
            result = coba.Experiment([(one, learner()) for one in world]).run(quiet=True)
            earned = np.reshape(result.interactions["reward"], (len(seeds), rows)).mean(axis=1)
            yield float(np.mean((earned - random) / (best - random)))

    table(["Environment", *learners], ([name, *scores(world)] for name, world in worlds.items()))


if __name__ == "__main__":
    main()
