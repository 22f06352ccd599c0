"""The live page in Chromium."""

import pytest

from serving import CLASSES, LINEAR, MARKUP, events, eventually


@pytest.fixture
def visit(browser):
    """Opens a server's page, and fails the test on a dialog, a script's error, or a request to anywhere else."""
    trouble, context = [], browser.new_context()

    def open_page(server):
        page = context.new_page()
        page.on("request", lambda it: it.url.startswith(server.url) or trouble.append(it.url))
        page.on("console", lambda it: it.text.startswith("Failed to load resource") or trouble.append(it.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(server.url)
        return page

    yield open_page
    context.close()
    assert trouble == []


def figure(page, name):
    return page.locator(".figures div", has=page.get_by_text(name, exact=True)).locator(".value").inner_text()


def test_it_follows_a_model_from_before_its_birth_to_the_servers_end(server, visit):
    page = visit(server)
    page.get_by_text("No models yet").wait_for()
    model = server.create("churn", CLASSES)
    page.get_by_text("No labels to score yet").wait_for()
    assert not page.get_by_text("No models yet").is_visible()

    model.ok("learn", events(1200))
    model.ok("predict", [{"id": at, "features": {"city": "Oslo", "noise": 1, "x": 500 + at}} for at in range(150)])
    eventually(lambda: figure(page, "Labels a second") not in ["0", "–"])  # noqa: RUF001
    page.get_by_text("1 column drifted").wait_for()
    eventually(lambda: [figure(page, "Rows learned"), figure(page, "Waiting for labels")] == ["1,200", "150"])
    assert figure(page, "Mistakes, recent") == f"{100 * model.summary()['recent_mistake_rate']:.3g}%"
    assert page.get_by_text("better than the baseline").is_visible()
    assert page.locator(".drift b").inner_text() == "x"
    eventually(lambda: page.locator(".ranking [title]").all_inner_texts() == ["x", "city", "noise"])
    assert page.locator("polyline").count() == 4
    assert "NaN" not in page.locator("#models").inner_html()

    server.stop()
    page.get_by_text("the server does not answer").wait_for()


def test_it_asks_for_the_token(serve, visit):
    server = serve(tokens=True)
    server.create("private", LINEAR)
    page = visit(server)
    for token, refusal in [("wrong", "missing or wrong"), ("reader", "may only predict")]:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        page.get_by_text(refusal).wait_for()
        assert "private" not in page.content()
    page.get_by_label("Token").fill("secret")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="private").wait_for()
    page.reload()
    page.get_by_role("heading", name="private").wait_for()
    assert "secret" not in page.url


def test_names_that_hold_markup_stay_text(server, visit):
    model = server.create(MARKUP, {"task": "regression"})
    model.ok("learn", [{"features": {MARKUP: at % 50}, "label": at % 50} for at in range(200)])
    model.ok("predict", [{"features": {MARKUP: 1000 + at}} for at in range(200)])
    bandit = server.create("offers", {"task": "bandit", "actions": [MARKUP]})
    bandit.ok("choose", {"id": 1})
    bandit.ok("reward", {"id": 1, "reward": -2})
    page = visit(server)
    assert page.locator(".drift b").inner_text() == MARKUP
    assert page.locator("article h2").all_inner_texts() == [MARKUP, "offers"]
    assert page.locator(".ranking [title]").all_inner_texts() == [MARKUP, MARKUP]
    assert figure(page, "Mean reward, recent") == "-2"
    assert page.locator("img").count() == 0
