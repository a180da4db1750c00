"""Who gets into the server, and that no work is lost. Each test starts its own server."""

import http.client
import json
import queue
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from helpers import PENGUINS, ROOT, WEATHER, refused

import rulegen
from rulegen.workbench.server.app import MAX_REQUEST_BYTES, VERSION_HEADER
from rulegen.workbench.spelling import LABELS, Page, without_option


def ask(address, path="", body=None, headers=()):
    """Send a request, as a POST if it has a body. A path with a leading / has no token."""
    parts = urlsplit(address)
    if body is not None:
        headers = {
            VERSION_HEADER: json.loads(ask(address, "version").text)["version"],
            **dict(headers),
        }
    connection = http.client.HTTPConnection(parts.netloc, timeout=30)
    connection.request(
        "GET" if body is None else "POST",
        path if path.startswith("/") else parts.path + path,
        None if body is None else json.dumps(body),
        {"Content-Type": "application/json", **dict(headers)},
    )
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def heed_signals():
    """Undo the ignoring of signals, which a child of a background job would inherit."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def started():
    """Runs the command, and gives its process with the `address` that it printed."""
    with ExitStack() as processes:

        def start(*args):
            command = [sys.executable, "-m", "rulegen", "workbench", "--no-browser"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = subprocess.Popen([*command, *args], preexec_fn=heed_signals, **pipes)
            processes.enter_context(process)
            processes.callback(process.kill)
            process.address = process.stdout.readline().strip()
            assert process.address, process.stderr.read()
            return process

        yield start


def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    return process.communicate(timeout=30)[1]


def test_only_the_whole_address_gets_in(served):
    server = served(WEATHER)
    address, parts = server.address, urlsplit(server.address)
    assert parts.hostname == "127.0.0.1"
    assert parts.path != urlsplit(served(WEATHER).address).path
    assert ask(address).status == 200
    assert ask(address, headers={"Host": f"localhost:{parts.port}"}).status == 200
    assert ask(address, parts.path[:-1]).headers["Location"] == parts.path
    for path in ("/", "/header", "/static/app.js", parts.path[:-2] + "/", "/%C3%A9/"):
        assert ask(address, path).status == 403
    for headers in (
        {"Host": "elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
    ):
        assert ask(address, headers=headers).status == 403
        assert ask(address, "edit", {"name": "R1=x"}, headers).status == 403
    assert server.workspace.version == 0
    assert (
        ask(address, "edit", {"name": "R1=x"}, {"Origin": f"http://{parts.netloc}"}).status == 200
    )


def test_no_response_is_cached_framed_or_referred_to(served):
    address = served(WEATHER).address
    for path in ("", "static/app.js", "shared/page.css", "nothing", "/"):
        headers = ask(address, path).headers
        assert headers.get_all("Cache-Control") == ["no-store"]
        assert headers["Referrer-Policy"] == "no-referrer"
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_requests_have_a_size_limit(served):
    too_long = {"Content-Length": str(MAX_REQUEST_BYTES + 1)}
    assert ask(served(WEATHER).address, "edit", {}, too_long).status == 413


@pytest.mark.parametrize("body", [[], {}, {"output": "x"}, {"split": 3}, {"split": "R99=wind"}])
def test_a_bad_edit_is_refused_in_the_words_of_the_page(client, body):
    reply = client(WEATHER).post("/edit", json=body)
    assert reply.status_code == 400
    assert reply.json["error"] and "--" not in reply.json["error"]


def test_a_page_that_is_behind_changes_nothing(client):
    page = client(WEATHER, output="rules.json")
    page.workspace.edit({"name": "R1=Newer"})
    for path in ("/edit", "/undo", "/save"):
        reply = page.post(path, json={"name": "R1=Older"}, headers={VERSION_HEADER: "0"})
        assert reply.status_code == 409
    assert page.workspace.current.model.rules[0].name == "Newer"
    assert not Path("rules.json").exists()


def test_a_change_without_a_version_is_refused(client):
    page = client(WEATHER)
    assert page.post("/edit", json={"name": "R1=x"}, headers={}).status_code == 400
    assert page.workspace.version == 0


@pytest.mark.parametrize("body", [[1], {}, "text"])
def test_no_request_fails_on_a_body_of_the_wrong_shape(client, body):
    page = client(WEATHER)
    routes = [rule.rule for rule in page.application.url_map.iter_rules() if "POST" in rule.methods]
    statuses = {path: page.post(path, json=body).status_code for path in routes}
    assert set(statuses.values()) <= {200, 400}
    if body != {}:
        assert statuses["/columns/learn"] == statuses["/inspector/preview"] == 400


def test_messages_name_only_the_controls_that_the_page_has(client):
    form = client(PENGUINS, target="species", max_rules=2).get("/columns").text
    for label in LABELS.values():
        for part in label.split(": "):
            assert f">{part}<" in form
    assert "when the workbench starts" in Page().option("missing")
    assert without_option("“split”: this removes a name.") == "This removes a name."


def test_saving_asks_before_it_replaces_what_it_has_not_seen(client):
    file, page = Path("rules.json"), client(WEATHER, output="rules.json")
    for problem in ("already exists", "changed on disk"):
        file.write_text("someone else's")
        assert problem in page.post("/save", json={}).json["conflict"]
        assert file.read_text() == "someone else's"
        page.post("/save", json={"replace": True, "path": "other.json"})
        assert rulegen.load(file).fingerprint == page.workspace.current.model.fingerprint
        assert "saved" in page.post("/save", json={}).json
    assert not Path("other.json").exists()


def test_the_selection_moves_to_the_node_in_its_place(client):
    page = client(PENGUINS, target="species", max_rules=2)

    def selected(at):
        return page.get("/state", query_string={"at": at}).json["selected"]

    assert (selected(""), selected("R2"), selected("R99")) == ("N1", "R2", "N1")
    page.workspace.edit({"split": "R2=island"})
    successor = page.workspace.current.rule_set.tree.nodes[0].children[1]
    assert selected("R2") == successor.id != "R2"
    page.workspace.undo()
    assert selected(successor.id) == selected(successor.children[0].id) == "R2"


def test_a_list_starts_at_its_first_rule_and_not_at_a_guard(client):
    options = {"target": "outcome", "positive": "bad", "bands": "decline 25%, refer 10%, approve"}
    page = client(ROOT / "examples/loan-book/applications.csv", no_estimate=True, **options)
    assert page.get("/state").json["selected"] == "R1"
    *_, before_last, last = page.workspace.current.rule_set.rules
    page.workspace.edit({"drop": last.id})
    assert page.get(f"/state?at={last.id}").json["selected"] == before_last.id


def test_python_and_the_page_share_their_edits():
    bench = rulegen.Workbench(WEATHER)
    with bench.open(browser=False) as server:
        assert server.address in repr(server) and server.address in server._repr_html_()
        ask(server.address, "edit", {"name": "R1=From the page"})
        assert bench.model.rules[0].name == "From the page"
        bench.edit(name="R1=From Python")
        assert "From Python" in json.loads(ask(server.address, "save", {}).text)["text"]
    server.close()
    assert not Path("rules.json").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.sweep
def test_stopping_with_unsaved_edits_writes_a_recovery_file(started, number):
    Path("rules.recovered.json").write_text("an earlier one")
    process = started(PENGUINS, "--target", "species")
    ask(process.address, "edit", {"name": "R1=Kept"})
    message = stop(process, number)
    assert rulegen.load("rules.recovered-2.json").rules[0].name == "Kept"
    assert Path("rules.recovered.json").read_text() == "an earlier one"
    assert "Traceback" not in message and not Path("rules.json").exists()
    if number == signal.SIGTERM:
        again = started(*shlex.split(message.splitlines()[-1])[2:])
        ask(again.address, "save", {})
        assert rulegen.load("rules.json").rules[0].name == "Kept"


def test_an_opened_rule_file_is_saved_in_place_and_needs_no_recovery(started):
    rulegen.learn(PENGUINS, "species").save("mine.json")
    process = started("mine.json", "--data", PENGUINS)
    assert "may have been learned from the holdout" in ask(process.address, "header").text
    ask(process.address, "edit", {"name": "R1=Kept"})
    ask(process.address, "save", {})
    assert "unsaved" not in stop(process)
    assert [path.name for path in Path().glob("*.json")] == ["mine.json"]
    assert rulegen.load("mine.json").rules[0].name == "Kept"


def test_a_policy_opens_and_stopping_without_edits_writes_nothing(started):
    folder = ROOT / "examples/payments"
    outcome = ["--target", "fraud", "--positive", "yes"]
    process = started(folder / "policy.sql", "--data", folder / "payments.csv", *outcome)
    assert 'data-sample="Holdout"' in ask(process.address, "header").text
    assert "GET" not in stop(process)
    assert not list(Path().glob("*.json"))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("sqlite:///shop.db", "cannot use a database"),
        ("mine.json --data sqlite:///shop.db", "cannot use a database"),
        ("mine.json", "--data TABLE"),
        ("policy.sql", "--data TABLE"),
        ("mine.json --data data.tsv --max-rules 3", "--max-rules is for learning"),
        ("data.tsv --dialect sqlite", "for importing a policy"),
        ("data.tsv -o data.tsv", "would overwrite data.tsv"),
        ("policy.sql --data data.tsv -o policy.sql", "would overwrite policy.sql"),
        ("data.tsv -o rules.py", "name a rule file"),
        ("data.tsv -o nowhere/rules.json", "no folder nowhere"),
        ("data.tsv --port 70000", "0 to 65535"),
    ],
)
def test_the_command_refuses(args, message):
    shutil.copy(WEATHER, "data.tsv")
    Path("policy.sql").write_text("CASE WHEN outlook = 'sunny' THEN 'no' ELSE 'yes' END")
    rulegen.learn(WEATHER).save("mine.json")
    assert message in refused("workbench", *args.split(), "--no-browser")


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = refused("workbench", WEATHER, "--port", port, "--no-browser")
    assert f"{port} is in use" in message and "--port 0" in message


def test_the_browser_is_started_with_an_address_that_works_once(served, monkeypatch):
    server, started = served(WEATHER), queue.Queue()
    monkeypatch.setattr("webbrowser.open", started.put)
    server.show_in_browser()
    address = started.get(timeout=10)
    assert server.address.split("/")[3] not in address
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(address) as response:
        assert response.url == server.address
    with pytest.raises(urllib.error.HTTPError, match="403"):
        opener.open(address)
