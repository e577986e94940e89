import json
import random
import string
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimem.sanitizer.gate import Sealed, clean, seal
from tests.lab import stores

RANDOM = random.Random(7)


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(RANDOM.choices(alphabet, k=length - 1)) + "7"


TOKENS = [
    *(
        prefix + noise(40)
        for prefix in "sk- sk-ant-api03- sk-proj- ghp_ github_pat_ glpat- xoxb- AIza npm_ hf_".split()
    ),
    *(
        prefix + noise(40)
        for prefix in "gho_ glrt- xoxp- xapp- GOCSPX- ya29. pypi-Ag dckr_pat_ gsk_ xai- r8_ sbp_ lin_api_ hvs. glsa_ tskey- whsec_".split()
    ),
    *(prefix + noise(40, "0123456789abcdef") for prefix in ("dop_v1_", "shpat_", "dapi")),
    *(
        prefix + noise(44)
        for prefix in "glagent- sk_prod_ hvb. fo1_ glc_ sha256~ pnu_ EZAK dt0c01. sq0atp- acme_live_ acme_pat_".split()
    ),
    f"{noise(3)}8Q~{noise(34)}",
    f"{noise(14)}.atlasv1.{noise(64)}",
    "SK" + noise(32, "0123456789abcdef"),
    f"SG.{noise(22)}.{noise(43)}",
    "AGE-SECRET-KEY-1" + noise(58, string.ascii_uppercase),
    "https://hooks.slack.com/services/T0/B0/" + noise(24),
    "AKIA" + noise(16, string.ascii_uppercase),
    "sk_live_" + noise(24),
    f"eyJ{noise(20)}.eyJ{noise(30)}.{noise(30)}",
    f"eyA{noise(20)}.eyA{noise(30)}.{noise(30)}",
]
NAMED = [
    '{"db_password":"%s"}',
    '{\\"db_password\\":\\"%s\\"}',
    "export X_TOKEN=%s",
    "export STRIPE_KEY='%s'",
    "csrf_token: %s",
    "apiKey = '%s';",
    "Authorization: Basic %s",
    "curl -H 'Authorization: Bearer %s' host",
    "curl -u admin:%s host",
    "postgres://user:%s@db.internal/app",
    "redis://:%s@cache",
    "https://%s@git.example.com/repo",
    "mysql -u root -p%s app",
    "tool --password %s --verbose",
    "<password>%s</password>",
    "the password is %s, keep it safe",
    "AWS_SECRET_ACCESS_KEY=%s",
    "https://host/path?access_token=%s&page=2",
    "Cookie: session=%s",
    "senha: %s",
    "**Password:** %s",
    'password: str = "%s"',
    'const apiKey: string = "%s"',
    "STRIPE_KEY = '%s'",
    "API_TOKEN_PROD=%s",
    "Server=db;Pwd=%s;",
    "https://host/maps?key=%s",
    "- name: DB_PASSWORD\n  value: %s",
    "${DB_PASSWORD:-%s}",
    "define('DB_PASSWORD', '%s');",
    "CREATE USER app WITH PASSWORD '%s'",
    "ENV API_TOKEN %s",
    "aws configure set aws_secret_access_key %s",
    "docker login -u me -p %s",
    "Authorization: ApiKey %s",
    'password = "$2b$%s"',
    "DB_PASSWORD_READONLY=%s",
    "JWT_SECRET_REFRESH=%s",
    "API_KEYS=%s",
    "TOKEN_FOR_DEPLOYS=%s",
    "HASH_PEPPER=%s",
    "SLACK_TOKEN ?= %s",
    "spring.datasource.password.replica=%s",
    "API key: %s",
    "Secret access key: %s",
    "API key for staging: %s",
    "my api key is %s.",
    "the token for the staging cluster is `%s`",
    "set the password to %s",
    "use the token %s for now",
    "a senha do banco é %s",
    "chave de API: %s",
    "密码：%s",
    "数据库密码是%s，别告诉别人",
    "我的API密钥为 %s",
    "token是%s",
    '{"SecretString": "%s"}',
    '{"name": "DB_PASSWORD", "value": "%s"}',
    '{\n  "name": "API_TOKEN",\n  "value": "%s"\n}',
    "    12\t- name: API_TOKEN\n    13\t  value: %s",
    "ParameterKey=DbPassword,ParameterValue=%s",
    '<add key="ApiKey" value="%s" />',
    "<key>ApiKey</key>\n<string>%s</string>",
    '<string name="api_key">%s</string>',
    "<authToken>\n  %s\n</authToken>",
    'variable "db_password" {\n  type = string\n  default = "%s"\n}',
    'var apiKey string = "%s"',
    "apiKey := `%s`",
    'const API_KEY: &str = "%s";',
    'char api_key[] = "%s";',
    'api_key: Optional[str] = "%s"',
    'api_key: str | None = "%s"',
    'secret = []byte("%s")',
    'SECRET_KEY = b"%s"',
    'config.setPassword("%s");',
    "$config['db_password'] = '%s';",
    ":api_key => '%s'",
    'os.getenv("API_KEY", "%s")',
    'process.env.API_KEY || "%s"',
    'api_keys = ["0a1b2c3d4e5f6a7b8c9d", "%s"]',
    "api_keys:\n  - %s",
    "client_secret: >-\n  %s",
    'stripeKey = "%s"',
    "tool --api-key=%s --verbose",
    "java -Ddb.password=%s -jar app.jar",
    "X-Api-Key: %s",
    "Authorization: Api-Token %s",
    "| API key | %s |",
    "//registry.example.com/:_authToken=%s",
    "curl -u :%s host",
    "redis-cli -a %s ping",
    "gh secret set API_KEY --body %s",
    "TOKEN_PAYMENT_SERVICE=%s",
    'api_key: str = Field(default="%s")',
    '{"Name":"/prod/db/password","Type":"SecureString","Value":"%s"}',
    "CREATE USER app IDENTIFIED BY '%s'",
    '{"SessionToken": "+k9+%s="}',
    "PASSWORD_ADMIN_USER=%s",
    "DB_CREDENTIALS_RO=%s",
    "--db-password-readonly %s",
    "Admin password - %s",
    "Secret Key    %s",
    "API key:\n\n```\n%s\n```",
    "bearer: %s",
    "Passwort: %s",
    "Contraseña: %s",
    "パスワード: %s",
    "https://host/blob?sv=1&sig=%s",
    "https://host/file?X-Amz-Signature=%s&a=1",
]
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
