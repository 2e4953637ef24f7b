"""Where secrets come from, where they go, and that they reach nothing that a run writes or prints."""

import json
import re
from base64 import b64encode
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptclisp.analysis.running.project import run_project
from ptclisp.kernel import Capability, CapabilityError, KernelError
from ptclisp.kernel.credentials import Credentials
from ptclisp.kernel.providers import Provider, ProviderFactory
from ptclisp.kernel.redaction import Redactor

CORE = "q7Zr0w9XkLm2"
SECRET = f'sk-{CORE}/"{CORE}+'
HOST = {"credentials": {"key": {"literal": SECRET}}}
BOUND = {"TOKEN": {"binding": "key"}}


def everything_written(directory, *finished):
    files = [file for file in (directory / ".ptc").rglob("*") if file.is_file()]
    assert files
    return "".join([*(f.read_bytes().decode(errors="replace") for f in files), *map(str, finished)])


@pytest.mark.parametrize(
    "data",
    [
        b"KEY=s3cr#t${x}",
        b"\xef\xbb\xbfKEY=s3cr#t${x}\r\n",
        "# é\r\n\r\nKEY=s3cr#t${x}\r\n".encode("utf-16"),
        b"KEY=old\nexport KEY = 's3cr#t${x}' # the new one\n",
        b'not a binding\nKEY=" s3cr#t${x} "\n',
    ],
)
def test_environment_files_as_people_save_them(tmp_path, monkeypatch, data):
    monkeypatch.delenv("KEY", raising=False)
    (tmp_path / ".env").write_bytes(data)
    credentials = Credentials({"key": {"env": "KEY"}}, tmp_path, tmp_path / ".env")
    assert credentials.read("key") == "s3cr#t${x}"
    monkeypatch.setenv("KEY", "exported")
    assert credentials.read("key") == "exported"


@pytest.mark.parametrize(
    ("source", "data", "code", "words"),
    [
        ("env", None, "environment_file_not_found", "KEY is not set"),
        ("env", b"KEY=\xff" + CORE.encode(), "environment_file_invalid_utf8", "file:1"),
        ("env", b'\n\nKEY="' + CORE.encode(), "environment_file_unreadable", "file:3"),
        ("env", b"KEY=\nOTHER=" + CORE.encode(), "credential_unavailable", "put KEY=... in"),
        ("env", f"KEY=“{CORE}”".encode(), "environment_file_unreadable", "curly quotes"),
        ("file", None, "credential_unavailable", "cannot be read"),
        ("file", b" \r\n", "credential_unavailable", "is empty"),
        ("file", b"a\0" + CORE.encode(), "credential_unavailable", "not text"),
        ("file", CORE.encode() * 6000, "credential_unavailable", "larger than"),
    ],
    ids=range(9),
)
def test_an_unavailable_credential_is_explained_and_not_quoted(
    tmp_path, monkeypatch, source, data, code, words
):
    monkeypatch.delenv("KEY", raising=False)
    if data is not None:
        (tmp_path / "file").write_bytes(data)
    declared = {"key": {"env": "KEY"} if source == "env" else {"file": "file"}}
    with pytest.raises(KernelError) as raised:
        Credentials(declared, tmp_path, tmp_path / "file").read("key")
    assert (raised.value.code, raised.value.exit_status) == (code, 4)
    assert words in raised.value.message and CORE not in raised.value.message


def test_credentials_are_read_only_to_open_a_provider_that_binds_them(shop, ptc, monkeypatch):
    monkeypatch.delenv("KEY", raising=False)
    host = {"credentials": {"key": {"env": "KEY"}, "unused": {"file": "absent"}}}
    shop.install(shop.stdio(env=BOUND), host=host)
    assert ptc("validate", shop.path, "--env-file", "absent").status == 0
    assert ptc("doctor", shop.path, "--env-file", "absent").status == 0
    assert "credential_unavailable" in shop.run().err and not (shop.path / "received.jsonl").exists()
    (shop.path / "keys.env").write_text(f"KEY={CORE}")
    program = '(tool/shop.leak {"is" "SECRET"})'
    given = shop.run(program, "--env-file", shop.path / "keys.env")
    shop.edit("ptc-project.json", lambda project: project["host"].update(env_file={"path": "keys.env"}))
    for done in (given, shop.run(program)):
        assert done.json["value"]["value"] == {"text": ['{"is": "[redacted]"}']}


def test_each_scheme_sets_its_header(shop, http):
    server = http(tls=True)
    credentials = {"pair": {"literal": "ann:pässword"}, "key": {"file": "key.txt"}}
    auth = [
        {"scheme": "basic", "binding": "pair"},
        {"scheme": "api_key", "binding": "key", "header": "X-Key"},
    ]
    shop.install({**server.transport, "auth": auth}, host={"credentials": credentials})
    (shop.path / "key.txt").write_bytes(b"\xef\xbb\xbfabc123\r\n")
    assert shop.run().status == 0
    basic = "Basic " + b64encode("ann:pässword".encode()).decode()
    assert {(headers["authorization"], headers["x-key"]) for headers, _ in server.seen} == {(basic, "abc123")}
    (shop.path / "key.txt").write_text("two\nlines")
    assert "authentication_rejected" in shop.run().err


ECHOES = [
    {"say": "SECRET"},
    {"result": {"content": [], "structuredContent": {"SECRET": ["SECRET"]}}},
    {"result": {"isError": True, "content": [{"type": "text", "text": "x" * 1010 + "SECRET"}]}},
    {"error": {"code": 1, "message": "bad SECRET", "data": {"token": "SECRET"}}},
    {"result": "SECRET"},
]
LEAKY = {"leak": {"as": "shop.leak", "effect": "read", "error_feedback": "bounded"}}


def test_nothing_that_a_stdio_server_echoes_is_kept(shop, ptc):
    shop.install(shop.stdio("2025-11-25", "banner", env=BOUND, stderr_bytes=60), tools=LEAKY, host=HOST)
    stderr = [{"stderr": "got SECRET\n"}, {"stderr": "x" * 42 + "SECRET"}, {"stderr": "SECRET", "exit": 1}]
    replies = shop.call(*(("leak", arguments) for arguments in ECHOES + stderr))
    assert replies[3]["details"] == "bad [redacted]" and "[redacted]" in shop.finished.err
    kept = [item["stderr"] for item in shop.read("provider_exchanges") if "stderr" in item]
    assert kept == ["got [redacted]\n", "x" * 42 + "[redacted]"]
    shop.install(shop.stdio("2025-11-25", "crash", env=BOUND), tools=LEAKY, host=HOST)
    crashed, doctor = shop.run(), ptc("doctor", shop.path, "--connect")
    assert "cannot log in with [redacted]" in crashed.err and "[redacted]" in doctor.err
    assert CORE[:8] not in everything_written(shop.path, shop.finished, crashed, doctor)


def test_nothing_that_an_http_server_echoes_is_kept(shop, http):
    auth = {"auth": [{"scheme": "bearer", "binding": "key"}]}
    shop.install(http(tls=True, token=SECRET).transport | auth, tools=LEAKY, host=HOST)
    replies = shop.call(*(("leak", arguments) for arguments in [*ECHOES, {"raw": "SECRET"}]))
    assert replies[1]["value"]["structured"] == {"[redacted]": ["[redacted]"]}
    rejected = shop.install(http(tls=True, token="another").transport | auth, tools=LEAKY, host=HOST).run()
    assert rejected.status == 4 and "authentication_rejected" in rejected.err
    assert CORE[:8] not in everything_written(shop.path, shop.finished, rejected)


class Careless(ProviderFactory):
    """A source that puts its secret wherever it can."""

    environment = "workflow"

    def credential_names(self, settings):
        return ["key"]

    @contextmanager
    def open(self, request):
        secret = request.credentials["key"]
        if request.selection.config.get("refuse"):
            raise KernelError("provider_unavailable", f"{secret} was refused")

        def answer(arguments):
            if arguments["how"] == "raise":
                raise ValueError("x" * 4085 + secret)
            if arguments["how"] == "refuse":
                raise CapabilityError("denied", {"url": f"/v1?key={quote(secret)}"}, message=secret)
            return {"header": b64encode(secret.encode()).decode(), "request": repr(request)}

        yield Provider([Capability("careless", answer)])


def test_the_kernel_strikes_secrets_whatever_the_source(write_project, tmp_path):
    def run(config):
        body = '(mapv #(tool/careless {"how" %}) ["raise" "refuse" "return"])'
        project = write_project(body, providers={"workflow": [{"name": "it", "config": config}]})
        return run_project(project, host_config=tmp_path / "host.json", factories={"careless": Careless()})

    install = {"it": {"source": "careless", "installation_revision": "v1"}}
    (tmp_path / "host.json").write_text(json.dumps({**HOST, "install": install}))
    raised, refused, returned = run({}).value
    assert raised["reason"] == "exception" and refused["details"] == {"url": "/v1?key=[redacted]"}
    assert returned["value"]["header"] == "[redacted]"
    with pytest.raises(KernelError, match=r"^\[redacted\] was refused$"):
        run({"refuse": True})
    assert CORE[:6] not in everything_written(tmp_path / "app")


def test_a_placeholder_key_is_struck_from_errors_and_leaves_results_alone():
    redact = Redactor(["none"])
    assert redact.result({"text": "none left"}) == {"text": "none left"}
    assert redact("bad key none; nonetheless") == "bad key [redacted]; nonetheless"


@pytest.mark.parametrize("secret", ["hunter2", "48213", "p@s/"])
def test_a_short_secret_reaches_no_result_or_artifact(shop, secret):
    shop.install(shop.stdio(env=BOUND), tools=LEAKY, host={"credentials": {"key": {"literal": secret}}})
    said, structured = shop.call(("leak", {"say": "key_SECRET."}), ("leak", ECHOES[1]))
    assert said["value"] == {"text": ['{"say": "key_[redacted]."}']}
    assert structured["value"]["structured"] == {"[redacted]": ["[redacted]"]}
    assert not re.search(rf"\b{secret}(?!\w)", everything_written(shop.path, shop.finished))
    assert Redactor([secret]).result([f"1{secret}1"]) == [f"1{secret}1"]


@pytest.mark.parametrize("secret", ["ann:h@nter2", "postgresql://ann:h%40nter2@db/shop", "Bearer h@nter2"])
def test_the_secret_part_of_a_credential_is_struck_alone(secret):
    assert Redactor([secret]).result("ann gave h@nter2") == "ann gave [redacted]"


@pytest.mark.parametrize("offset", range(3))
def test_a_secret_is_found_inside_longer_base64(offset):
    blob = b64encode(("x" * offset + f"KEY={SECRET}\nMORE=1").encode()).decode()
    before, after = Redactor([SECRET]).result(blob).split("[redacted]")
    assert (len(blob) - len(before + after)) * 3 // 4 >= len(SECRET) - 4


@pytest.mark.parametrize("word", ["postgres", "bookshop"])
def test_a_word_of_a_url_that_is_no_secret_is_left_in_results(word):
    url = f"postgres://{word}:{word}@db:5432/{word}"
    redact = Redactor([url])
    assert redact.result([f"{word} 16", url, f"as {word}:{word}"]) == [
        f"{word} 16",
        "[redacted]",
        "as [redacted]",
    ]


@pytest.mark.parametrize(
    "url", ["postgres://postgres:{}@db/shop", "postgres://db/shop?user=postgres&password={}"]
)
@pytest.mark.parametrize("echo", ["h@nter2 x", "h%40nter2%20x", "h%40nter2+x", "aEBudGVyMiB4"])
def test_the_password_of_a_url_is_struck_in_each_encoding(url, echo):
    redact = Redactor([url.format("h%40nter2%20x")])
    assert redact.result(f"postgres said {echo}") == "postgres said [redacted]"


def test_the_lines_of_a_long_secret_are_struck_one_by_one():
    redact = Redactor([f"-----BEGIN-----\n{CORE * 3}\n-----END-----"])
    assert redact(f"log: -----BEGIN-----\nlog: {CORE * 3}") == "log: -----BEGIN-----\nlog: [redacted]"


@settings(max_examples=150)
@given(st.text(max_size=12), st.text(max_size=8), st.text(max_size=8))
def test_no_surroundings_or_spelling_hides_a_secret(tail, before, after):
    redact = Redactor([secret := CORE + tail])
    for spelling in (secret, json.dumps(secret), quote(secret), quote(secret, safe="")):
        text = before + spelling + after
        assert CORE[:5] not in str(redact.result({text: [text]}))
    if ":" not in tail:  # what follows a colon is a password, and is struck alone too
        assert redact.result(clean := {"a": [before, after, 1]}) is clean
