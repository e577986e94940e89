import json

import pytest

from aimem.capture import pipeline
from aimem.harness_profiles import drafts
from aimem.harness_profiles.base import Reading, Source
from aimem.sanitizer.paths import IgnoredPaths
from aimem.store.notes import Cursor
from tests.lab import stores
from tests.lab.secrets import noise

VALUE = noise(20)
GONE = "[redacted:credential]"
HARMLESS = [
    "# Local settings",
    "PORT=3000",
    "DEBUG=true",
    "NODE_ENV=production",
    "AWS_REGION=eu-west-1",
    "APP_URL=http://localhost:3000",
    "MODEL=gpt-4o-mini",
    "UPLOADS=./var/uploads",
    "EMPTY=",
    "API_KEY=your-key-here",
    "DATABASE_URL=postgres://${DB_USER}:${DB_PASS}@localhost/app",
]
SECRET = [
    "RPC_URL=https://node.example.com/v2/%s",
    "export MAILER='%s'",
    'SIGNER="two %s words" # rotated in May',
    "# OLD_SIGNER=%s",
    "lower_case=%s",
    "SPACED = %s",
]


def stored(*items, cursor=None):
    chunk = pipeline.Chunk(Source("claude", "s", ()), cursor or Cursor(), "", Reading(list(items), {}))
    return [json.loads(event.record.line)["text"] for event in pipeline.sanitize(chunk, IgnoredPaths(), "/").events]


def used(tool, output, **arguments):
    return stored(drafts.tool_call("a", "c", tool, arguments), drafts.tool_result("b", "c", output, failed=False))


@pytest.mark.parametrize(
    "lead", ["", "<content>%d: ", "Output: %d\t", "%6d\t", "%6d→", "%05d| ", "%d: ", "%6d|", "%d#AB:", "%dxy|"]
)
def test_an_env_file_keeps_its_names_and_harmless_values(lead):
    def numbered(lines):
        return "\n".join((lead and lead % at) + line for at, line in enumerate(lines, 1))

    result = used("Read", numbered([*HARMLESS, *(line % VALUE for line in SECRET)]), file_path="/p/.env")[1]
    assert result.startswith(numbered(HARMLESS)) and VALUE not in result
    assert all(name in result for name in ("RPC_URL=", "MAILER=", "SIGNER=", "rotated in May", "OLD_SIGNER="))


@pytest.mark.parametrize(
    "value", ["tulip", "two words", "12345678", "p#ss", "@dmin", f'"{VALUE}\n{VALUE}"', "${X:-tulip}"]
)
def test_a_value_need_not_look_random(value):
    result = used("Read", f"SIGNER={value}\nPORT=1", file_path=".env.local")[1]
    assert result.replace('"', "") == f"SIGNER={GONE}\nPORT=1"


@pytest.mark.parametrize(
    ("path", "text", "kept"),
    [
        ("deploy/prod.env", "SIGNER=%s", "SIGNER"),
        (".envrc", "use flake\nexport SIGNER=%s", "use flake"),
        ("~/.aws/credentials", "[default]\nsigner = %s\nregion = us-east-1", "region = us-east-1"),
        ("~/.netrc", "machine example.com\n  password %s\n  login me", "login me"),
        (".npmrc", "registry=https://registry.example.com/\n//example.com/:_x=%s", "https://registry.example.com/"),
        ("~/.pypirc", "[pypi]\nusername = me\nsigner: %s", "username = me"),
        ("~/.pgpass", "db.internal:5432:app:me:%s", "db.internal:5432:app:me:"),
        ("~/.git-credentials", "https://me:%s@example.com", "@example.com"),
        ("~/.vault-token", "%s", ""),
        ("~/.docker/config.json", '{"auths": {"example.com": {"x": "%s"}}}', '"example.com"'),
        ("~/.kube/config", "users:\n- name: admin\n  user:\n    client-data: %s", "name: admin"),
        ("service-account.json", '{\n  "type": "service_account",\n  "x": "%s"\n}', '"service_account"'),
        ("config/secrets.yml", "production:\n  signer: |\n    %s\n  others:\n    - %s", "signer: |"),
        (".streamlit/secrets.toml", '[db]\nport = 5432\nsigners = ["%s", "%s"]', "port = 5432"),
        ("prod.auto.tfvars", 'region = "eu-west-1"\nsigner = "%s"', "eu-west-1"),
    ],
)
@pytest.mark.parametrize("value", [VALUE, "tulipfield"], ids=["random", "word"])
def test_other_credentials_files(path, text, kept, value):
    text = text.replace("%s", value)
    for result in (used("read", text, filePath=path)[1], used("Bash", text, command=f"cat {path}")[1]):
        assert value not in result and kept in result


@pytest.mark.parametrize(
    "command",
    [
        "cat .env",
        "cd app && head -n 5 '.env.production'",
        "grep -v '^#' ../.env | sort",
        "sed -n '1,20p' .env",
        "ssh host 'sudo cat /srv/app/.env'",
        "docker exec web cat .env 2>/dev/null",
        "git show HEAD:.env",
        "for f in .env*; do cat $f; done",
        "find . -name .env | xargs cat",
        "source .env && env",
        "cat .env{,.local}",
        'echo "$(<.env)"',
        "python -c \"print(open('.env').read())\"",
    ],
)
def test_a_shell_command_that_prints_one(command):
    assert used("Bash", f"SIGNER={VALUE}", command=command) == [command, f"SIGNER={GONE}"]


@pytest.mark.parametrize(
    "line", ["DB_PASSWORD=secret", "DB_PASS=dev", "DOOR_CODE=4821", "HOOK_URL=https://a.io/b/cdef"]
)
def test_a_plain_value_goes_under_a_telling_name(line):
    assert used("Read", line, file_path=".env")[1] == f"{line.partition('=')[0]}={GONE}"


def test_a_value_that_was_cut_from_its_name():
    assert used("Bash", VALUE, command="grep SIGNER .env | cut -d= -f2")[1] == GONE


def test_the_output_of_other_commands_survives():
    others = "3f786850e387550fdab836ed7e6dc881de23001b\nAuthor: Ana\nconst limit = compute();\nError: it broke"
    result = used("Bash", f"SIGNER={VALUE}\n{others}", command="cat .env; git log -1 && cat app.js")[1]
    assert result == f"SIGNER={GONE}\n{others}"


@pytest.mark.parametrize(
    "command", ["grep -rn .env src", "grep process.env app.js", "cp .env.example .env && make", "cat env.py secrets.go"]
)
def test_a_command_that_only_mentions_one(command):
    assert used("Bash", f"BUILD={VALUE}", command=command)[1] == f"BUILD={VALUE}"


@pytest.mark.parametrize(
    "listing",
    [
        "{path}:3:{line}",
        "{path}:{line}",
        "{path}:2:PORT=1\n{path}-3-{line}",
        "{path}\n3:{line}\n",
        "/p/{path}:\n  Line 3: {line}\n",
        "File: {path}\nL3: {line}\n---",
        "==> {path} <==\n{line}\n",
        "diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n+{line}",
    ],
)
def test_lines_that_name_their_file(listing):
    secret, other = (listing.format(path=path, line=f"SIGNER={VALUE}") for path in ("api/.env", "api/build.mk"))
    expected = f"{secret.replace(VALUE, GONE)}\n{other}".strip()
    assert used("Grep", f"{secret}\n{other}", pattern="SIGNER")[1] == expected
    assert used("Bash", f"{secret}\n{other}", command="grep -r SIGNER .")[1] == expected


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Write", {"file_path": "/p/.env", "content": "SIGNER=%s\nPORT=3000"}),
        ("Edit", {"file_path": "/p/.env", "old_string": "PORT=3000", "new_string": "SIGNER=%s"}),
        ("apply_patch", {"input": "*** Add File: .env\n+SIGNER=%s\n*** Add File: a.mk\n+PORT=3000\n*** End Patch"}),
        ("Bash", {"command": "cat > .env <<'EOF'\nSIGNER=%s\nEOF\nPORT=3000 make"}),
        ("Bash", {"command": 'echo "SIGNER=%s" >> .env && PORT=3000 make'}),
        ("Bash", {"command": "printf 'PORT=3000\\nSIGNER=%s\\n' | tee .env"}),
        ("Bash", {"command": "sed -i 's/^SIGNER=.*/SIGNER=%s/' .env; PORT=3000 make"}),
    ],
)
def test_writing_one(tool, arguments):
    call = drafts.tool_call("a", "c", tool, {name: text.replace("%s", VALUE) for name, text in arguments.items()})
    assert stored(call) == [call.text.replace(VALUE, GONE)]


def test_a_result_in_a_later_import(world, imported):
    session = stores.Claude(world.home, world.project).user("go")
    session.call("Read", file_path=str(world.project / ".env"))
    imported()
    session.result(f"     1\tSIGNER={VALUE}")
    assert imported()[-1].endswith(f"SIGNER={GONE}")
    assert VALUE.encode() not in world.stored_bytes()


@pytest.mark.parametrize(
    ("reason", "kept"), [("ignored", pipeline.IGNORED), ("recalled", pipeline.RECALLED), ("mixed", "theirs")]
)
def test_a_cursor_with_one_reason_for_a_call(reason, kept):
    result = drafts.tool_result("b", "c", "> ours\ntheirs", failed=False)
    assert stored(result, cursor=Cursor(muted={pipeline.digest("c", 10): reason})) == [kept]
