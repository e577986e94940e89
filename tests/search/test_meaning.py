"""Search by meaning, with the real model and with an endpoint."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from aimem.setup import opting_in
from tests.lab import stores
from tests.lab.llm import SECRET, configure
from tests.lab.world import LAB_MODEL, eventually

PAGES = {
    "notes/a": "# Sign-in\nPasswords are hashed with argon2, and accounts lock after five wrong attempts.",
    "notes/b": "# Deploys\nReleases ship to production through a canary, with automatic rollback.",
    "notes/c": "# Billing\nInvoices are generated monthly and charged to the customer's credit card.",
}


@pytest.fixture
def pages(aimem):
    for path, body in PAGES.items():
        aimem("write-page", "--path", path, "--body", body)


def found(aimem, question, *options):
    return [hit.get("path") or hit["text"] for hit in aimem("search", question, "--json", *options)]


@pytest.mark.embedding
def test_a_paraphrase_with_no_shared_word_finds_its_page(world, aimem, pages):
    questions = {"login security": "notes/a.md", "how do subscribers pay": "notes/c.md"}
    assert not any(found(aimem, question) for question in questions)
    configure(world, f'[embeddings]\nmodel = "{LAB_MODEL}"')
    assert {question: found(aimem, question)[0] for question in questions} == questions
    assert not found(aimem, "a recipe for soup") and not found(aimem, "login security", "--kind", "message")
    aimem("write-page", "--path", "notes/a", "--body", "# Lunch\nTomato broth with basil, simmered for an hour.")
    assert not found(aimem, "login security") and found(aimem, "a recipe for soup") == ["notes/a.md"]


@pytest.mark.embedding
def test_ledger_hits_are_reranked(world, aimem):
    texts = [
        "The swimming pool at the hotel was cold for the kids",
        "Postgres refuses SQL clients once all the connections in its pool are in use",
    ]
    for text in texts:
        stores.Claude(world.home, world.project).user(text)
    aimem("import")
    assert found(aimem, "mysql server pool limit") == texts
    configure(world, f'[embeddings]\nmodel = "{LAB_MODEL}"')
    assert found(aimem, "mysql server pool limit") == texts[::-1]


@pytest.mark.embedding
def test_one_command_turns_it_on_and_the_background_embeds_later_talk(world, aimem, monkeypatch):
    def said(text):
        session = stores.Claude(world.home, world.project).user("What happened here?")
        session.say("\n\n".join([*["The weather in the mountains stayed dry and cold all week."] * 30, text]))
        for number in range(20):  # More than a search embeds by itself.
            session.user(f"An unrelated remark about gardening, number {number}")
        world.run("aimem", "import")

    monkeypatch.setattr(opting_in, "MODEL", LAB_MODEL)
    configure(world, "# Mine\n[delta]\nmax_bytes = 9000\n")
    said("Passwords are hashed with argon2, and accounts lock after five wrong attempts.\n" * 6)
    assert not found(aimem, "login security")
    assert "by meaning" in aimem("reindex", "--meaning")
    assert (world.home / ".config/aimem/config.toml").read_text().startswith("# Mine\n[delta]")
    assert "argon2" in aimem("search", "login security", "--json")[0]["snippet"] and "background" not in aimem.remarks
    said("Invoices are generated monthly and charged to the customer's credit card.\n" * 6)
    eventually(lambda: not any("autoembed" in line for line in world.processes().values()), 120)
    assert "Invoices" in found(aimem, "billing payments")[0] and "background" not in aimem.remarks


def test_a_missing_model_means_a_search_by_words_and_no_hook_loads_it(world, aimem, pages):
    configure(world, '[embeddings]\nmodel = "nobody/nothing"')
    assert found(aimem, "argon2") == ["notes/a.md"] and aimem.remarks.count("aimem reindex") == 1
    world.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = world.run("aimem", "hook", "--agent", "claude", "--event", "SessionStart", stdin='{"session_id": "s"}')
    assert "Billing" in done.stdout and "sqlite3" in done.stderr and "numpy" not in done.stderr


def test_an_endpoint_gets_only_sanitized_text_and_its_failure_costs_no_search(world, aimem, pages):
    sent = []
    stores.Claude(world.home, world.project).user("a private remark that no search asks for")
    aimem("import")

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            sent.append(
                (
                    self.headers["authorization"],
                    texts := json.loads(self.rfile.read(int(self.headers["content-length"])))["input"],
                )
            )
            vectors = [[1, 0] if "Invoices" in text or "money" in text else [0, 1] for text in texts]
            self.send_response(200)
            self.end_headers()
            data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)][::-1]
            self.wfile.write(json.dumps({"data": data, "usage": {"total_tokens": 5}}).encode())

    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        configure(world, f'[embeddings]\nmodel = "m"\nurl = "http://127.0.0.1:{server.server_port}/v1"')
        (world.home / ".config/aimem/embeddings-key").write_text("k\r\n")
        assert found(aimem, f"money {SECRET}") == ["notes/c.md"]
        server.shutdown()
    assert (
        SECRET not in str(sent)
        and "private remark" not in str(sent)
        and sent[0][0] == "Bearer k"
        and aimem("status", "--json")["spend"]["embeddings"]["tokens"] == 10
    )
    assert found(aimem, "argon2") == ["notes/a.md"] and "by words alone" in aimem.remarks
