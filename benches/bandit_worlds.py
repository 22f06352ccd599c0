"""Seeded worlds whose expected rewards are known, and Vowpal Wabbit behind the calls of `onlearn.Bandit`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vowpalwabbit import Workspace

Features = dict[str, Any]
Actions = dict[str, Features]

#: The explorers of Vowpal Wabbit's own bake-off, with its defaults.
EXPLORERS = {
    "greedy": "--epsilon 0",
    "epsilon": "--epsilon 0.05",
    "SquareCB": "--squarecb",
    "RegCB": "--regcb",
    "bag": "--bag 4",
    "cover": "--cover 4",
}


@dataclass(frozen=True)
class Round:
    context: Features
    actions: Actions
    #: Each action's chance of a reward of 1.
    chances: NDArray[np.float64]


def rare_rewards(rng: np.random.Generator) -> Iterator[Round]:
    """Two kinds of visitor, who each click on one of two offers 4% of the time and on the other 3%."""
    for kind in rng.integers(2, size=100_000):
        yield Round({"kind": f"k{kind}"}, {"a": {}, "b": {}}, np.roll([0.04, 0.03], kind))


def drift(rng: np.random.Generator) -> Iterator[Round]:
    """Three kinds of visitor and five actions, of which the best for each kind changes every 5,000 rows."""
    actions: Actions = {f"a{action}": {} for action in range(5)}
    for _ in range(4):
        chances = np.array([rng.permutation([0.6, 0.4, 0.3, 0.2, 0.1]) for _ in range(3)])
        for kind in rng.integers(3, size=5_000):
            yield Round({"kind": f"k{kind}", "noise": rng.normal()}, actions, chances[kind])


def many_actions(rng: np.random.Generator) -> Iterator[Round]:
    """1,000 actions with five features, which suit a context of five numbers by a hidden bilinear rule."""
    features, rule, own = rng.normal(size=(1000, 5)), rng.normal(size=(5, 5)) / 5, 0.3 * rng.normal(size=1000)
    actions = {f"a{at}": numbers("f", row) for at, row in enumerate(features)}
    for context in rng.normal(size=(3_000, 5)):
        yield Round(numbers("x", context), actions, logistic(features @ rule @ context + own - 2))


def prices(rng: np.random.Generator) -> Iterator[Round]:
    """Ten actions that are never offered again. The best has its one feature nearest to a function of the context."""
    for row, context in enumerate(rng.normal(size=(5_000, 2))):
        offered = rng.uniform(0, 100, size=10)
        actions = {f"a{row}-{at}": {"price": price} for at, price in enumerate(offered.tolist())}
        yield Round(numbers("x", context), actions, 0.7 * np.exp(-(((offered - 50 - 15 * context[0]) / 20) ** 2)))


WORLDS: dict[str, Callable[[np.random.Generator], Iterator[Round]]] = {
    "rare rewards": rare_rewards,
    "drift": drift,
    "1,000 actions": many_actions,
    "new actions": prices,
}


def numbers(prefix: str, values: NDArray[np.float64]) -> Features:
    return {f"{prefix}{at}": value for at, value in enumerate(values.tolist())}


def logistic(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 / (1 + np.exp(-scores))


def regret(bandit: Any, world: str, seed: int) -> float:
    """The expected reward that was lost beside the best action's, as a share of what uniform choices would lose."""
    lost = uniform = 0.0
    clicks = np.random.default_rng([seed, 1])
    for turn in WORLDS[world](np.random.default_rng(seed)):
        action, probability = bandit.choose(turn.context, turn.actions)
        chance = turn.chances[list(turn.actions).index(action)]
        bandit.learn_one(turn.context, action, float(clicks.random() < chance), probability)
        lost += turn.chances.max() - chance
        uniform += turn.chances.max() - turn.chances.mean()
    return float(lost / uniform)


class Peer:
    """`--cb_explore_adf`, with the products of the context and each action's name and features."""

    def __init__(self, flags: str, seed: int) -> None:
        self.workspace = Workspace(f"--cb_explore_adf -q ca --quiet --random_seed {seed} {flags}")
        self.rng = np.random.default_rng([seed, 2])
        self.actions: Actions = {}
        self.lines: list[str] = []

    def choose(self, context: Features, actions: Actions) -> tuple[str, float]:
        if actions is not self.actions:
            self.actions, self.lines = actions, [f"|a {name} {spelled(own)}" for name, own in actions.items()]
        shares = np.array(self.workspace.predict([f"shared |c {spelled(context)}", *self.lines]))
        chosen = self.rng.choice(len(shares), p=shares / shares.sum())
        return list(actions)[chosen], float(shares[chosen])

    def learn_one(self, context: Features, action: str, reward: float, probability: float) -> None:
        lines, chosen = self.lines.copy(), list(self.actions).index(action)
        lines[chosen] = f"0:{-reward}:{probability} {lines[chosen]}"
        self.workspace.learn([f"shared |c {spelled(context)}", *lines])


def spelled(features: Features) -> str:
    return " ".join(f"{name}={x}" if isinstance(x, str) else f"{name}:{x:.6g}" for name, x in features.items())
