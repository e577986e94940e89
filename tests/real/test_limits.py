"""Readings, the feed and failover, with the real harnesses."""

import json
import time

import pytest
from playwright.sync_api import expect

from tests.lab import claude, codex, crush
from tests.lab.browser import browser_page
from tests.lab.driving import TEN
from tests.lab.feed import Watcher
from tests.lab.server import Server
from tests.lab.terminal import Terminal
from tests.lab.turn import Turn
from tests.lab.world import eventually

pytestmark = pytest.mark.real

WIRE = {claude: "messages", codex: "responses"}


def subscribe(world):
    """Claude Code reports quotas only to a subscription login."""
    del world.env["ANTHROPIC_API_KEY"]
    world.env |= {"CLAUDE_CODE_OAUTH_TOKEN": "dummy", "CLAUDE_CODE_MAX_RETRIES": "1"}


def used_up(harness):
    resets = str(int(time.time()) + 7230)
    if harness is claude:
        unified = {"status": "rejected", "reset": resets, "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
        return Turn(
            "This request would exceed your account's rate limit.",
            status=429,
            error={"type": "rate_limit_error"},
            headers=headers,
            repeats=True,
        )
    headers = {
        "x-codex-primary-used-percent": "100",
        "x-codex-primary-window-minutes": "300",
        "x-codex-primary-reset-at": resets,
    }
    return Turn(
        "The usage limit has been reached",
        status=429,
        error={"type": "usage_limit_reached", "resets_at": int(resets)},
        headers=headers,
        repeats=True,
    )


def test_a_client_sees_a_run_start_its_quota_and_its_death_each_within_a_second(world, model):
    resets = int(time.time() + 0.795 * 604800)
    model.headers = {
        "x-codex-secondary-used-percent": "40",
        "x-codex-secondary-window-minutes": "10080",
        "x-codex-secondary-reset-at": str(resets),
    }
    model.script(codex.shell("sleep 2; echo private-words"), codex.shell("sleep 60"))
    watcher = Watcher(world)
    began = time.time()
    launcher = world.start("aimem", "run", "--yolo", "--prompt", "private-words", "codex")
    seen, message = watcher.first(lambda message: message["runs"])
    assert seen - began < 1
    assert [message["runs"][0][name] for name in ("project", "workstream", "harness", "lease")] == [
        "project",
        "default",
        "codex",
        "held",
    ]
    seen, message = watcher.first(lambda message: message["quotas"])
    (quota,) = message["quotas"]
    assert (quota["used_percent"], quota["elapsed_percent"], quota["pace"], quota["level"], quota["source"]) == (
        40,
        20,
        "critical",
        "low",
        "rollout",
    )
    assert (
        seen
        - time.mktime(time.strptime(quota["observed_at"][:19], "%Y-%m-%dT%H:%M:%S"))
        - float(quota["observed_at"][19:23])
        < 1
    )
    watcher.first(
        lambda m: m["runs"] and m["runs"][0]["state"] == "working" and m["runs"][0]["context"]["tokens"] == 1220
    )
    killed = time.time()
    launcher.kill()
    assert watcher.first(lambda message: not message["runs"], killed)[0] - killed < 1
    assert "private-words" not in json.dumps(watcher.messages)
    assert "40%" in json.loads(world.run("aimem", "status", "--waybar").stdout)["text"]


@pytest.mark.parametrize(("first", "second"), [(claude, codex), (codex, claude)], ids=["claude", "codex"])
@pytest.mark.parametrize("native", [False, True], ids=["prompt", "native"])
def test_failover_has_the_other_harness_finish_the_request(world, model, first, second, native):
    subscribe(world)
    model.script(
        **{WIRE[first]: [used_up(first)], WIRE[second]: [second.shell("touch finished"), Turn(say="all done")]}
    )
    words = (
        [first.NAME, *first.headless("rename the module")] if native else ["--prompt", "rename the module", first.NAME]
    )
    done = world.run("aimem", "run", "--yolo", "--failover", f"{second.NAME},pi", *words)
    assert "all done" in done.stdout and "resets in 2h 00m" in done.stderr
    assert (world.project / "finished").exists()
    assert "UNANSWERED" in json.dumps(model.requests[-1])
    said = [(event["harness"], event["text"]) for event in world.log() if event["kind"] == "message"]
    assert said == [(first.NAME, "rename the module"), (second.NAME, "rename the module"), (second.NAME, "all done")]


@pytest.mark.parametrize("harness", [claude, codex], ids=["claude", "codex"])
@pytest.mark.parametrize("lasting", [False, True], ids=["once", "until it gives up"])
def test_a_passing_429_does_not_fail_over(world, model, harness, lasting):
    subscribe(world)
    model.script(
        Turn("Rate limit reached for requests", status=429, error={"type": "rate_limit_error"}, repeats=lasting),
        Turn(say="fine"),
    )
    done = world.run("aimem", "run", "--failover", "pi", "--prompt", "hello", harness.NAME, check=False)
    assert "quota" not in done.stderr and (done.returncode != 0 or not lasting)
    assert {event["harness"] for event in world.log()} == {harness.NAME}


def test_without_the_users_word_no_other_provider_is_asked(world, model):
    subscribe(world)
    model.script(used_up(claude))
    done = world.run("aimem", "run", "--prompt", "hello", "claude", check=False)
    assert done.returncode == 1 and "to go on elsewhere: aimem run" in done.stderr
    assert {event["harness"] for event in world.log()} == {"claude"}


def test_after_quitting_an_exhausted_tui_the_user_is_offered_the_next(world, model):
    model.script(responses=[used_up(codex)], messages=[Turn(say="picked up")])
    with Terminal(world) as terminal:
        terminal.keys("aimem run codex\r")
        terminal.wait(codex.READY)
        terminal.enter("rename the module")
        terminal.wait("usage limit")
        terminal.quit("\x1b" + codex.QUIT)
        terminal.wait("Continue in which?")
        assert "resets in 2h 00m" in terminal.screen()
        terminal.keys("claude\r")
        terminal.wait(claude.READY)
        terminal.enter("go on")
        terminal.wait("picked up")
    assert "rename the module" in json.dumps(model.requests[-1]) or "rename the module" in json.dumps(
        model.requests[-2]
    )


@pytest.mark.needs("chromium")
def test_claudes_status_line_is_read_and_looks_as_before(world, model):
    subscribe(world)
    settings = world.home / ".claude/settings.json"
    own = {
        "type": "command",
        "padding": 2,
        "command": "printf '\\033[32mmine %s\\033[0m' \"$(grep -c transcript_path)\"",
    }
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "statusLine": own}))
    resets = str(int(time.time()) + 9000)
    unified = {
        "status": "allowed",
        "5h-utilization": "0.6",
        "5h-reset": resets,
        "7d-utilization": "0.1",
        "7d-reset": resets,
    }
    model.headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
    lines = []
    for command in ("claude", 'aimem run --new spike claude --settings \'{"env":{"MARK":"kept"}}\' --yolo'):
        with Terminal(world) as terminal:
            model.script(claude.shell("echo $MARK > mark"), Turn(say="measured", input_tokens=50_000))
            terminal.keys(f"{command}\r")
            terminal.wait("mine 1")
            lines.append(next(line for line in terminal.screen().splitlines() if "mine 1" in line).rstrip())
            if command != "claude":
                terminal.enter("hello")
                terminal.wait("measured")
                status = eventually(
                    lambda: (
                        (found := world.json("status"))["runs"][0]["context"]["tokens"] == 50_000
                        and found["quotas"]
                        and found
                    )
                )
        eventually(lambda: not world.processes())
    assert lines[0] == lines[1] and (world.project / "mark").read_text() == "kept\n"
    assert [(q["window_seconds"], q["used_percent"], q["source"]) for q in status["quotas"]] == [
        (18000, 60, "status-line"),
        (604800, 10, "status-line"),
    ]
    assert status["runs"][0]["context"]["window"] >= 200_000 and status["runs"][0]["cost_usd"] > 0
    with browser_page() as page:
        page.goto(Server(world).url)
        expect(page.locator(".gauge .row")).to_have_text(
            ["Claude Code · 5 h60%", "Claude Code · 7 d10%"], timeout=20_000
        )


def test_sessions_started_directly_show_their_context_and_cost(world, model):
    for harness in TEN:
        first = [crush.await_title()] if harness is crush else []
        model.script(*first, Turn(say="ok", input_tokens=5000, cached_tokens=3000))
        world.run(harness.NAME, *harness.headless("hello"))
    sessions = {session["harness"]: session for session in world.json("status")["sessions"]}
    # Claude Code's own gauge leaves the reply out. This Crush stores one sum, with an OpenAI-style cache in it twice.
    expected = {harness.NAME: 5020 for harness in TEN} | {"claude": 5000, "crush": 8020}
    assert {name: session["context"]["tokens"] for name, session in sessions.items()} == expected
    assert {name for name, one in sessions.items() if one["cost_usd"]} == {"claude", "opencode", "pi", "omp", "crush"}
    assert sessions["codex"]["cost_usd"] is None and sessions["pi"]["context"]["used_percent"] is None


def test_a_harness_known_to_be_exhausted_says_so_though_its_turn_was_answered(world, model):
    model.headers = used_up(codex).headers
    model.script(Turn(say="the last answer"))
    done = world.run("aimem", "run", "--failover", "claude", "--prompt", "hello", "codex")
    assert "quota is used up; it resets in 2h 00m" in done.stderr
    assert {event["harness"] for event in world.log()} == {"codex"}
