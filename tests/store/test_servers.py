"""A real MLflow server behind a proxy, which has hiccups, asks for passwords and sees tokens."""

import base64
import os
import re
import shutil
import threading
import time
from contextlib import chdir, closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import SECRET, client, files_in, free_port, hinted_command, mlflow_server, runs_of
from tracked import models_of

import regkit

SWEEP = ("degree=1,2", "plots=false", "output_dir=sweep")


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        if status := self.server.before(self):
            return self.reply(status, b"")
        with closing(HTTPConnection("127.0.0.1", self.server.upstream)) as upstream:
            headers = {"Content-Type": self.headers.get("Content-Type", "")}
            upstream.request(self.command, self.path, body, headers)
            response = upstream.getresponse()
            return self.reply(self.server.after(self) or response.status, response.read())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def reply(self, status, body):
        with suppress(ConnectionError):  # the client may have given up
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("server"), free_port()
    with chdir(home), mlflow_server(f"sqlite:///{home}/mlflow.db", port):
        yield port


@pytest.fixture
def proxy(server):
    """`before` and `after` see each request, and may give a status to answer with."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.upstream, proxy.requests = server, []
        proxy.before = proxy.after = lambda request: None
        proxy.uri = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture
def name(project):
    return project.name


def once(path, action):
    actions = [action]
    return lambda request: actions.pop()() if re.search(path, request.path) and actions else None


def assert_arrived(proxy, name, with_files=True):
    direct = client(f"http://127.0.0.1:{proxy.upstream}")
    (parent,), children = runs_of(direct, name)
    assert {run.info.status for run in [parent, *children]} == {"FINISHED"}
    scores = [run.data.metrics["val_mse"] for run in children]
    assert scores == list(regkit.load("sweep").trials.val_mse)
    for run in [parent, *children]:
        assert bool(direct.list_artifacts(run.info.run_id)) == with_files
        assert ("regkit.files_missing" in run.data.tags) != with_files
    (model,) = [model for model in models_of(direct, name) if model.source_run_id]
    assert model.status == ("READY" if with_files else "FAILED")
    assert [
        output.model_id for output in direct.get_run(parent.info.run_id).outputs.model_outputs
    ] == [model.model_id]


@pytest.mark.parametrize(
    ("when", "path", "action"),
    [
        ("before", "", lambda: 503),
        ("before", "", lambda: time.sleep(5)),
        ("before", "experiments/create", lambda: 503),
        ("before", "log-inputs", lambda: 503),
        ("after", "runs/create", lambda: 503),
        ("after", "logged-models$", lambda: 503),
    ],
    ids=["503", "slow", "503 on the experiment", "503 on the data set", "lost reply", "lost model"],
)
def test_a_hiccup_is_ridden_out(cli, proxy, name, when, path, action):
    setattr(proxy, when, once(path, action))
    assert cli(*SWEEP, f"name={name}", f"tracking_uri={proxy.uri}")[::2] == (0, "")
    assert_arrived(proxy, name)


def test_refused_artifacts_cost_no_metric_and_resume_uploads_them(cli, proxy, name):
    proxy.before = lambda request: 403 if "mlflow-artifacts" in request.path else None
    code, out, error = cli(*SWEEP, f"name={name}", f"tracking_uri={proxy.uri}")
    assert (code, "/#/experiments/" in out, "403" in error) == (0, True, True)
    assert_arrived(proxy, name, with_files=False)
    proxy.before = lambda request: None
    assert cli(*hinted_command(error))[::2] == (0, "")
    assert_arrived(proxy, name)


def test_a_trial_takes_four_requests(proxy, name):
    def requests(degrees):
        before = len(proxy.requests)
        regkit.run(f"degree={degrees}", "plots=false", f"name={name}", f"tracking_uri={proxy.uri}")
        # The parent's files differ with what the checks find.
        made = proxy.requests[before:]
        return sum(r.command != "PUT" or r.path.endswith("weights.csv") for r in made)

    requests("1")  # makes the experiment
    assert requests("1,2,3") - requests("1,2") == 4


def test_a_server_without_logged_models_keeps_the_model_in_the_run(cli, proxy, name):
    proxy.before = lambda request: 404 if "logged-models" in request.path else None
    assert cli(*SWEEP, f"name={name}", f"tracking_uri={proxy.uri}")[::2] == (0, "")
    direct = client(f"http://127.0.0.1:{proxy.upstream}")
    (parent,), _ = runs_of(direct, name)
    assert "model/MLmodel" in [f.path for f in direct.list_artifacts(parent.info.run_id, "model")]


def test_refused_metrics_leave_no_run_running(cli, proxy, name):
    proxy.before = lambda request: 403 if "log-batch" in request.path else None
    assert "To send the rest" in cli(*SWEEP, f"name={name}", f"tracking_uri={proxy.uri}")[2]
    parents, children = runs_of(client(proxy.uri), name)
    assert {run.info.status for run in parents + children} == {"KILLED"}


def test_resume_needs_only_the_password_in_the_environment(cli, proxy, name, monkeypatch):
    login = "Basic " + base64.b64encode(f"me:{SECRET}/@".encode()).decode()
    proxy.before = lambda request: None if request.headers["Authorization"] == login else 401
    proxy.after = once("log-batch", lambda: 400)
    uri = proxy.uri.replace("://", f"://me:{SECRET}/@@")
    error = cli(*SWEEP, f"name={name}", f"tracking_uri={uri}")[2]
    assert SECRET not in error
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", f"{SECRET}/@")
    assert cli(*hinted_command(error))[::2] == (0, "")
    assert_arrived(proxy, name)


@pytest.mark.parametrize("given_in", ["command", "environment"])
def test_a_folders_server_is_contacted_only_if_given(cli, proxy, name, monkeypatch, given_in):
    regkit.run(*SWEEP, f"name={name}", "tracking_uri=none")
    config = Path("sweep/config.yaml")
    config.write_text(
        config.read_text().replace("tracking_uri: none", f"tracking_uri: {proxy.uri}")
    )
    Path("sweep/report.html").unlink()
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", SECRET)
    code, _, error = cli("resume", "sweep")
    assert (code, proxy.requests, Path("sweep/report.html").exists()) == (0, [], True)
    assert not Path("outputs").exists()
    if given_in == "environment":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", proxy.uri)
    command = hinted_command(error) if given_in == "command" else ["resume", "sweep"]
    assert cli(*command)[::2] == (0, "")
    assert_arrived(proxy, name)


def test_a_folders_sqlite_file_is_written_only_if_given(cli, project):
    regkit.run(*SWEEP, f"tracking_uri=sqlite:///{project}/else where/store.db")
    shutil.rmtree("else where")
    error = cli("resume", "sweep")[2]
    assert all(path.parts[0] == "sweep" for path in files_in("."))
    assert cli(*hinted_command(error))[::2] == (0, "")
    assert len(runs_of(client(f"sqlite:///{project}/else where/store.db"), "sine")[1]) == 2


@pytest.mark.parametrize("set_in", ["code", "environment"])
def test_the_callers_logged_model_gets_none_of_our_metrics(proxy, name, monkeypatch, set_in):
    import mlflow

    direct = client(proxy.uri)
    model_id = direct.create_logged_model(direct.create_experiment(name)).model_id
    mlflow.set_tracking_uri(proxy.uri)
    try:
        if set_in == "code":
            mlflow.set_active_model(model_id=model_id)
        else:
            monkeypatch.setenv("MLFLOW_ACTIVE_MODEL_ID", model_id)
        before = dict(os.environ), mlflow.get_active_model_id()
        regkit.run(*SWEEP, f"name={name}", f"tracking_uri={proxy.uri}")
        assert (dict(os.environ), mlflow.get_active_model_id()) == before
    finally:
        mlflow.clear_active_model()
        mlflow.set_tracking_uri(None)
    assert not direct.get_logged_model(model_id).metrics
    assert_arrived(proxy, name)
