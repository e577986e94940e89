import json
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimem.sanitizer.gate import Sealed, clean, seal
from tests.lab import stores
from tests.lab.secrets import NAMED, TOKENS, noise

INNOCENT = [
    "commit 3f786850e387550fdab836ed7e6dc881de23001b and id 123e4567-e89b-12d3-a456-426614174000",
    "a risk-based task-scheduling-and-priority-queue; reset your password today",
    "def login(password: str, token: Token | None = None): token = next(tokens)",
    "password = os.environ['DB_PASSWORD']; secret = config.secret; login(password=password)",
    'max_tokens: 4096, "token": "<your token>", API_KEY=$API_KEY, key: value',
    "PWD=/home/dev/work, http://localhost:8080/a@b, git@host:team/repo.git",
    "at 1763681581544 ms, 2026-01-05 10:00:00, build 4111111111111112, version 1.2.3.4",
    "--- PASS: TestBase64Decode; password: SecretStr, auth: OAuth2Client, connect(password=db_pass)",
    "Vec<Private> and <Private path='/a' /> sign <private key> here",
    "TOKEN_FILE=/run/secrets/token1 TOKEN_TTL=86400000 if password == other1: tokenizer = 'bert-base-2'",
    "3 tests pass: all good. The token is expired.",
    "Run login <token> --region eu-west-1 and restart",
    "Use psql -U app <password> then run migration 42",
    "CLIENT_SECRET=<your_client_secret>\\nSESSION_SECRET=<base64_32_chars>\\nPORT=1",
    "HEAD on feature/auth: b638223",
    "--pass: #16a34a;",
    "second_pass = compile2",
    "--- PASS: TestChunkJSONL_SmallContent (0.00s)\n--- PASS: TestBytes_WithSecret (0.00s)",
    '"pass_rate":0.3939393939393939, Tokens: 1603.7k',
    "TOKEN_URL=https://login.example.com/oauth2/token password_min_length: 12 secretName: db-creds-v2",
    "PASSWORD_RESET_TIMEOUT=259200\nSECRET_MANAGER=vault\nTOKEN_TYPE=Bearer\nSSH_KEY=~/.ssh/id_ed25519",
    'passwordLabel = "Enter password"; passwordError: "Too short"',
    'write("DB_PASSWORD=" + highEntropySecret), "Authorization" => "Bearer #{token}"',
    "key: Ed25519PrivateKey, private_key: ed25519.Ed25519PrivateKey, self.password = typed",
    "cache restored from key: mise-v0-linux-x64-f804a68745ce7318dacd9fc03814b81b",
    "cacheKey = '3f786850e387550fdab836ed7e6dc881', kms_key_id = '123e4567-e89b-12d3-a456-426614174000'",
    "GH_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxx API_KEY=sk-your-api-key-goes-here TOKEN=${{ secrets.TOKEN }}",
    'const SESSION_KEY = "app.session.v2"; apiKey: "OPENAI_API_KEY"; token: "identifier"',
    "remote:github.com/acme/auth-token-service notes/api-key-rotation.md image: acme/token-service:3f786850e387",
    "internal/auth/secret.go:12:func load() and s.handleIncomingMessageTypes()",
    "fix(auth): handle401errors; RESET_PASSWORD = 'auth/resetPassword'; password: 'required|min:8'",
    '"secret-handshake": "1.1.20-beta1", ["password", "email2"]\nexistingSecret: postgres-creds',
    "ses_4f1aB9cD2eF7gH3iJ8kL5mN6oP toolu_01A9bC3dE7fG2hJ8kL4mN6pQ",
    "clientSecret: AUTH0_SECRET, private_key: mldsa.MLDSA44PublicKey, createToken('XRANGEIDENTIFIER', src)",
    'Monthly pass: $100/month, reports_key = b".hypofuzz.reports", token = r"[-!#0-9a-zA-Z]+"',
    "it asks `get_token` to transparently refresh",
    "520F 5210 5211 5212 5213 5214 5215",
    "The secret is that nobody reads it. Key points: be brief. A senha é obrigatória. 密码是必填的",
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:6])
@pytest.mark.parametrize("frame", ["%s", 'key is "%s".', "密钥%s。", "a\\n%s", "\x1b[1m%s\x1b[0m"])
def test_a_token_is_redacted_wherever_it_stands(token, frame):
    assert token[-12:] not in clean(frame % token)


@pytest.mark.parametrize("frame", NAMED)
@pytest.mark.parametrize("quote", [str, json.dumps, lambda text: f"see `{text}` there"], ids=["bare", "json", "code"])
def test_a_named_secret_is_redacted(frame, quote):
    secret = noise(24)
    assert secret[-8:] not in clean(quote(frame % secret))


@pytest.mark.parametrize(
    "text",
    [
        *("DB_PASSWORD=hunter", "password: swordfish", '"password": "correct horse"', "PASSWORD=a,b;c&d9"),
        *("DB_PASSWORD_READONLY=swordfish", "db_password_replica: hunter2", "password = swordfish", "SMTP_PASS=tulip"),
        *("passphrase: correct horse battery staple", "PASSWORD_FOR_USER=tulip", "with password Hunter22x"),
        *('password_prod = "orbit-candle-river"', '"SecretString": "velvet-tiger-candle"'),
        *("tool --password swordfish", "the password is Winter2024!", "密码：tulip99", 'dbPassword = "p@ss(w0rd"'),
    ],
)
def test_a_weak_password_is_still_one(text):
    assert clean(text).rstrip('"').endswith("[redacted:password]")


@pytest.mark.parametrize("text", INNOCENT)
def test_ordinary_text_survives(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    "gap", ["\n", "\\n", " ", "\n     7\t", "\n2: ", "\n   2|", "\n-", "\n// ", "\nkeys/id.pem:12:"]
)
@pytest.mark.parametrize("closed", [True, False])
def test_a_private_key_goes_and_the_prose_after_it_stays(gap, closed):
    marker = "RSA PRIVATE" + " KEY-----"
    lines = [f"-----BEGIN {marker}", noise(64), noise(64), *(["AbC=", f"-----END {marker}"] if closed else [])]
    assert clean(f"key: \n{gap.join(lines)}\nThen we deployed.") == "key: \n[redacted:private-key]\nThen we deployed."


@pytest.mark.parametrize(
    "number",
    [
        "4111" + " 1111" * 3,
        "5500" + "0" * 11 + "4",
        "3782-822463-" + "10005",
        "078-05-" + "1120",
        "529.982." + "247-25",
        "11010519491231" + "002X",
    ],
)
def test_card_and_id_numbers_are_redacted(number):
    assert clean(f"it is {number}, thanks").startswith("it is [redacted:")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private> c", "a [private] c"),
        ("a <PRIVATE>b\n<private>c</private> d</private> e", "a [private] e"),
        ("a <private>never closed\nmore", "a [private]"),
        ("a <pri\x1b[0mvate>b</private> c", "a [private] c"),
        ("\x1b]0;title\x07\x1b[2Jred\x00\u202e\r\nnext\ud83d", "red\nnext\ufffd"),
        (f'mine <aimem-context id="{"a" * 20}">old</aimem-context> too', "mine  too"),
        (f'Preview: <aimem-context id="{"a" * 20}">cut sho', "Preview: "),
        ("<claude-mem-context>theirs</claude-mem-context>mine", "mine"),
    ],
)
def test_markup(text, kept):
    assert clean(text) == kept


PIECES = st.sampled_from(
    ["<private>", "</private>", "\x1b[", "\x1b]", "password=", '"', "\ud83d", "\x9b", "\r", "eyJ", "sk-", "://"]
)


@given(st.lists(st.text() | PIECES).map("".join))
def test_any_text_comes_out_storable_and_inert(text):
    cleaned = json.loads(seal({"text": text}).line)["text"]
    assert not [c for c in cleaned if (c < " " and c not in "\n\t") or "\x7f" <= c <= "\x9f"]


@given(st.text(), st.sampled_from(TOKENS), st.text())
def test_no_surroundings_hide_a_token(before, token, after):
    assert token[-12:] not in clean(f"{before} {token} {after}")


@given(st.lists(st.sampled_from([*NAMED, *INNOCENT, *TOKENS, " ", "\n", '"', ": ", "="]), max_size=5).map("".join))
def test_cleaning_twice_changes_nothing(text):
    cleaned = clean(text.replace("%s", TOKENS[0][3:27]))
    assert clean(cleaned) == cleaned


@pytest.mark.parametrize("frame", ['SECRET_KEY = "%s"', "SECRET_KEY=%s", '{"value": "%s", "name": "API_KEY"}'])
def test_a_secret_full_of_punctuation_goes_whole(frame):
    assert clean(frame % "x7(k@2!m#q9$w^e*t)y_u+i=o") == frame % "[redacted:credential]"


@pytest.mark.parametrize("word", ["PASSWORD", "SECRET", "TOKEN", "API_KEY"])
def test_a_telling_word_counts_anywhere_in_a_name(word):
    draw = random.Random(word)
    for _ in range(100):
        parts = draw.sample(["DB", "PROD", "READONLY", "ADMIN", "USER", "STRIPE", "EU", "2"], 3)
        parts.insert(draw.randrange(4), word)
        name = "_".join(parts)
        name = draw.choice([name, name.lower(), name.title().replace("_", ""), name.lower().replace("_", "-")])
        frame = draw.choice(["{}={}", "{}: {}", '"{}": "{}"', "{} = '{}'", "--{}={}", "<{0}>{1}</{0}>"])
        secret = f"{draw.getrandbits(128):032x}"
        assert secret[-8:] not in clean(frame.format(name, secret)), frame.format(name, secret)


def test_the_rest_of_the_line_survives_a_secret():
    assert (
        clean(f"login --token {noise(24)} --region eu-west-1")
        == "login --token [redacted:credential] --region eu-west-1"
    )


def test_a_kubernetes_secret_loses_its_data_and_a_config_map_does_not():
    data = f"data:\n  ca: {noise(20)}\n  other: |\n    {noise(40)}\nmetadata:\n  name: web\n"
    kept = "data:\n  ca: [redacted:credential]\n  other: |\n    [redacted:credential]\nmetadata:\n  name: web\n"
    assert (
        clean(f"kind: Secret\n{data}---\nkind: ConfigMap\n{data}")
        == f"kind: Secret\n{kept}---\nkind: ConfigMap\n{data}"
    )


def test_only_the_sanitizer_makes_what_the_ledger_takes():
    with pytest.raises(TypeError):
        Sealed({"text": "raw"}, object())


def test_redactions_are_counted():
    clean(f"{TOKENS[0]} <private>x</private>", tally := Counter())
    assert tally == {"api-key": 1, "private": 1}


def test_a_secret_across_the_cut_of_long_output_is_redacted_first(world, imported):
    output = "x " * 1990 + TOKENS[3] + " y" * 9000
    stores.Claude(world.home, world.project).user("go").shell("cat big", output)
    result = imported()[-1]
    assert "ghp_" not in result and "characters cut" in result and len(result) < 8100


def test_ignored_paths_keep_neither_call_nor_result_also_across_two_imports(world, imported):
    (world.project / ".aimem.toml").write_bytes('\ufeff[capture]\r\nignore_paths = ["vault/**"]\r\n'.encode())
    (world.home / ".config/aimem").mkdir(parents=True)
    (world.home / ".config/aimem/config.toml").write_text('[capture]\nignore_paths = [".env*", "~/diary"]\n')
    (world.project / "link").symlink_to("vault")
    session = stores.Claude(world.home, world.project).user("go")
    session.call("Write", file_path=str(world.project / "src/../vault/a.txt"), content="hidden-1")
    imported()
    session.result("hidden-2")
    for path in ("sub/.env.local", "link/b", str(world.home / "diary/may.md")):
        session.call("Read", file_path=path).result("hidden-3")
    session.shell("cat 'vault/my notes'", "hidden-4").call("Read", file_path="vaulted.py").result("shown")
    assert imported()[-1] == "shown"
    assert b"hidden" not in world.stored_bytes()


@pytest.mark.parametrize(
    "settings", ["[capture]\nignore_paths = 3", "[capture]\nignore_path = ['a']", "ignore_paths = ['a']", "[capture"]
)
def test_unreadable_ignore_paths_keep_no_tool_content(world, imported, settings):
    (world.home / ".config/aimem").mkdir(parents=True)
    (world.home / ".config/aimem/config.toml").write_text(settings)
    stores.Claude(world.home, world.project).user("go").shell("cat hidden", "hidden")
    assert imported()[0] == "go"
    assert "config.toml" in imported.summary["problems"][0]
    assert b"hidden" not in world.stored_bytes()
