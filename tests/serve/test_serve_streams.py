"""Labels that come unevenly, and each entity's history."""

import json
import math
import random
import signal

import pytest

from bindings import onlearn
from serving import CLASSES, LINEAR, TIMELESS, Model, events, eventually, only, without

START = 1_700_000_000


def payments(count):
    """Simulated. A stolen card pays several times in a row. A chargeback comes soon, and all is well after an hour."""
    rng, time, stolen, rows = random.Random(0), START, [], []
    for _ in range(count):
        time += rng.randint(1, 40)
        if not stolen and rng.random() < 0.04:
            stolen = [f"card{rng.randrange(60)}"] * 5
        is_fraud = bool(stolen) and rng.random() < 0.7
        card, amount = stolen.pop() if is_fraud else f"card{rng.randrange(60)}", round(rng.uniform(5, 90), 2)
        known = time + (rng.randint(1, 300) if is_fraud else 3600) + 0.5
        rows.append({"time": time, "card": card, "amount": amount, "known": known, "label": ["no", "yes"][is_fraud]})
    return rows


@pytest.mark.parametrize("algorithm", ["auto", "logistic"])
def test_a_server_that_is_killed_on_the_way_gives_the_answers_of_train(server, tmp_path, algorithm):
    rows, rng, entity = payments(1500), random.Random(0), ["card"] * (algorithm != "auto")
    file, written = tmp_path / "rows.jsonl", tmp_path / "answers.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = ["--time", "time", "--label-time", "known", "--classes", "no,yes", *(f"--entity={it}" for it in entity)]
    onlearn("train", file, "--target", "label", "-a", algorithm, *flags, "--proba", "--predictions", written)
    expected = [json.loads(line).get("probabilities") for line in written.read_text().splitlines()]

    model, answers = server.create("m", CLASSES | {"algorithm": algorithm, "time": "time", "entity": entity}), []
    asks, labels = ([(row[key], at, key) for at, row in enumerate(rows)] for key in ["time", "known"])
    for _, at, key in sorted(asks + labels):
        if key == "known":
            model.ok("label", {"id": at, "label": rows[at]["label"]})
            continue
        asked = {"id": at, "features": only([rows[at]], "time", "card", "amount")[0]}
        answers.append(model.ok("predict", asked))
        if at == 2 or rng.random() < 0.01:
            server.restart(rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
            assert model.ok("predict", asked) == answers[-1], "a retry got another answer"
    pairs = [(it["probabilities"]["yes"], want["yes"]) for it, want in zip(answers, expected, strict=True) if want]
    assert len(pairs) > 1200
    assert [found for found, _ in pairs] == pytest.approx([wanted for _, wanted in pairs], abs=1e-9)


def test_without_a_time_the_arrival_is_journalled(server):
    model, rows = server.create("m", LINEAR | {"entity": ["card"]}), payments(300)
    for at, row in enumerate(rows):
        model.ok("predict", {"id": at, "features": only([row], "card", "amount")[0]})
        model.ok("label", [{"id": at - 20, "label": rows[at - 20]["label"]}] * (at >= 20))
    before = model.file()
    model.ok("predict", {"features": {"card": "card1"}})
    server.restart()
    assert model.file() == before
    why = model.ok("predict", {"features": {"card": "card1", "amount": 9}, "explain": "all"})
    assert any(name.startswith("card: ") for name in why["contributions"])


@pytest.mark.parametrize("change", ["upload", "earlier upload", "two uploads", "rollback"])
def test_a_model_that_returns_to_its_own_past_counts_each_waiting_row_once(server, change):
    """Its twin has the same rows and labels, and no such change."""
    settings = CLASSES | {"algorithm": "logistic", "time": "time", "entity": ["card"]}
    model, twin, rows = server.create("m", settings), server.create("twin", settings), payments(400)
    asked = [{"id": at, "features": row} for at, row in enumerate(only(rows, "time", "card", "amount"))]
    labels = [{"id": at, "label": row["label"]} for at, row in enumerate(rows)]

    def both(route, items):
        return [without(each.ok(route, items), "version") for each in [model, twin]]

    both("predict", asked[:200])
    both("label", labels[:200])
    both("predict", asked[200:300])
    earlier = model.file()
    both("predict", asked[300:380])
    if change == "rollback":
        model.ok("rollback", {"version": model.save()})
    else:
        for _ in range(1 + (change == "two uploads")):
            assert model.upload(model.file() if change == "upload" else earlier).status == 200
    for step in [("predict", only(asked[380:], "features")), ("label", labels[200:380]), ("predict", asked[380:])]:
        found, wanted = both(*step)
        assert found == wanted


def test_a_file_from_another_stream_is_shown_the_waiting_rows(server):
    settings = CLASSES | {"algorithm": "logistic", "time": "time", "entity": ["card"]}
    model, other, rows = server.create("m", settings), server.create("other", settings), payments(300)
    asked = [{"id": at, "features": row} for at, row in enumerate(only(rows, "time", "card", "amount"))]
    model.ok("predict", asked[200:280])
    other.ok("predict", asked[:200])
    other.ok("label", [{"id": at, "label": row["label"]} for at, row in enumerate(rows[:200])])
    model.upload(other.file())
    other.ok("predict", asked[200:280])
    found, wanted = (without(each.ok("predict", asked[280:]), "version") for each in [model, other])
    assert found == wanted


def test_a_file_that_has_seen_later_rows_of_the_same_entities_is_shown_the_waiting_ones_too(server):
    settings = CLASSES | {"algorithm": "logistic", "time": "time", "entity": ["card"]}
    model, other, rows = server.create("m", settings), server.create("other", settings), payments(420)
    asked = [{"id": at, "features": row} for at, row in enumerate(only(rows, "time", "card", "amount"))]
    model.ok("predict", asked[200:280])
    other.ok("predict", asked[:200])
    other.ok("label", [{"id": at, "label": row["label"]} for at, row in enumerate(rows[:200])])
    other.ok("predict", asked[280:400])
    model.upload(other.file())
    other.ok("predict", asked[200:280])
    found, wanted = (without(each.ok("predict", asked[400:]), "version") for each in [model, other])
    assert found == wanted


def show(model, first, count):
    """Visits of which 12% click, and that click at once. Returns the mean probability that they were given."""
    rng = random.Random(first)
    asked = [{"id": first + at, "features": {"x": rng.gauss(0, 1)}} for at in range(count)]
    chances = [it["probabilities"]["yes"] for it in model.ok("predict", asked)]
    clicks = [it for it in asked if rng.random() < 1 / (1 + math.exp(2.3 - it["features"]["x"]))]
    model.ok("label", [{"id": it["id"], "label": "yes"} for it in clicks])
    return sum(chances) / count


@pytest.mark.parametrize("change", ["nothing", "upload", "rollback"])
def test_clicks_that_come_long_before_the_default_label_bias_nothing(serve, change):
    """The misses expire when 1,500 of them wait."""
    model = serve("--max-kept", 1500).create("m", CLASSES | {"algorithm": "logistic", "default_label": "no"})
    chances = []
    for first in range(0, 7500, 500):
        if first == 4000 and change == "upload":
            model.upload(model.file())
        if first == 4000 and change == "rollback":
            model.ok("rollback", {"version": model.save()})
        chances.append(show(model, first, 500))
        eventually(lambda: model.summary()["pending"] <= 1500)
    assert chances[0] == 0.5
    assert chances[6:] == pytest.approx([0.125] * 9, abs=0.035)


def test_the_order_of_the_predictions_survives_a_stop_before_the_first_label(server):
    model, twin = server.create("m", LINEAR), Model(server, "twin")
    server.create("twin", LINEAR)
    asked = [{"id": at, "features": {"x": x}} for at, x in enumerate([1, -2, 3])]
    labels = [{"id": at, "label": label} for at, label in enumerate(["yes", "no", "no"])]
    for each in [model, twin]:
        each.ok("predict", asked)
    server.restart(signal.SIGTERM)
    model.ok("label", labels[::-1])
    twin.ok("label", labels)
    assert model.ok("predict", {"features": {"x": 1}}) == twin.ok("predict", {"features": {"x": 1}})


def test_auto_is_the_same_however_its_second_copy_keeps_up(server):
    """After a large array that copy is made anew. After small ones it learns too, and shares the fits."""
    rows, answers = events(1500), []
    for size in [10, 500]:
        model = server.create(f"by {size}", CLASSES | TIMELESS)
        learned = [answer for at in range(0, 1500, size) for answer in model.ok("learn", rows[at : at + size])]
        answers.append([answer["probabilities"]["yes"] for answer in learned])
    assert answers[0] == pytest.approx(answers[1], abs=1e-9)
