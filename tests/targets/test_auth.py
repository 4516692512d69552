"""Tokens that expire, against a real server that checks each one."""

import base64
import json
import secrets
import sys
import time

import pytest
from aiohttp import web

import bench
from bench.errors import BadSetting, TargetUnavailable
from bench.scenario.read import read_scenario
from bench.scoring.judge.chat import Chat
from bench.targets.checks import check_target
from bench.targets.connect import connect
from bench.targets.lifecycle import started_service
from bench.targets.target import Question

SECRET = "open sesame+1"
OWN = {"kind": "http", "body": {"q": "{{query}}"}, "reply": {"answer": "answer"}}
OAUTH2 = {"oauth2": {"token_url": "/token", "client_id": "me", "client_secret": SECRET}}
LOGIN = {"url": "/login", "body": {"password": SECRET}, "token": "data.jwt"}


class Service:
    """Issues tokens, and answers only those who hold one that has not expired."""

    def __init__(self):
        self.life = 60
        self.sign_in_statuses = []  # for the next sign-ins; 200 once they run out
        self.basic_only = False
        self.expiries, self.sign_ins, self.served, self.rejected = {}, 0, [], 0

    def issue(self):
        claims = base64.urlsafe_b64encode(json.dumps({"exp": time.time() + self.life}).encode())
        token = f"{secrets.token_hex(8)}.{claims.decode().rstrip('=')}.{secrets.token_hex(8)}"
        self.expiries[token] = time.time() + self.life
        return token

    async def handle(self, request):
        if request.path in ("/token", "/login"):
            return await self.sign_in(request)
        token = request.query.get("key") or request.headers.get("Authorization", "")[7:]
        if self.expiries.get(token, 0) < time.time():
            self.rejected += 1
            return web.json_response({"error": "expired"}, status=401)
        self.served.append(request.path)
        text = f"Two years, dear {token}"
        return web.json_response({"answer": text, "choices": [{"message": {"content": text}}]})

    async def sign_in(self, request):
        self.sign_ins += 1
        if self.sign_in_statuses and (status := self.sign_in_statuses.pop(0)) != 200:
            return web.json_response({"error": "not today"}, status=status)
        if request.path == "/login":
            given = (await request.json())["password"]
        elif self.basic_only:
            header = "Basic " + base64.b64encode(b"me:open+sesame%2B1").decode()
            given = SECRET if request.headers.get("Authorization") == header else ""
        else:
            given = (await request.post()).get("client_secret")
        if given != SECRET:
            return web.json_response({"error": f"invalid_client: {given}"}, status=401)
        if request.path == "/login":
            return web.json_response({"data": {"jwt": self.issue()}})
        return web.json_response({"access_token": self.issue(), "expires_in": str(self.life)})


@pytest.fixture
def service(serve):
    started = Service()
    started.url = serve(started.handle)
    return started


@pytest.fixture
def scenario(service, tmp_path):
    def write(auth, **sections):
        (tmp_path / "g.jsonl").write_text('{"query": "How long?", "expected_answer": "Two years"}')
        target = OWN | {"url": f"{service.url}/ask", "auth": auth}
        fields = {"golden": "g.jsonl", "target": target} | sections
        (tmp_path / "s.yaml").write_text(json.dumps(fields))
        return tmp_path / "s.yaml"

    return write


async def ask_signed_in(configuration):
    check_target(configuration, [])
    async with started_service(configuration) as started, connect(started) as target:
        return await target.ask(Question("q"))


@pytest.mark.slow
@pytest.mark.parametrize(("auth", "workers"), [(OAUTH2, 2), ({"login": LOGIN}, 1)])
def test_a_run_outlives_its_tokens_and_stores_none(service, scenario, tmp_path, auth, workers):
    service.life = 2
    load = {"concurrency": 2, "think_time": 0.05, "duration": 3, "workers": workers}
    began = time.time()
    bench.run(scenario(auth, load=load), out=tmp_path / "run")
    assert service.served
    assert service.rejected == 0
    assert 3 <= service.sign_ins <= time.time() - began + 1  # once for all workers
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("run/**/*") if path.is_file())
    assert [each for each in (SECRET, *service.expiries) if each.encode() in stored] == []


@pytest.mark.slow
def test_a_failed_renewal_ends_the_run_as_invalid(service, scenario, tmp_path):
    service.life, service.sign_in_statuses = 2, [200, 403]
    load = {"concurrency": 1, "think_time": 0.05, "duration": 60}
    summary = bench.run(scenario(OAUTH2, load=load), out=tmp_path / "run").summary
    assert summary.verdict == "invalid"
    assert "could not be renewed" in summary.reason
    assert "HTTP 403 not today" in summary.reason
    assert (service.rejected, service.sign_ins) == (0, 2)


@pytest.mark.slow
def test_a_renewal_is_tried_again_after_a_passing_failure(service, scenario, tmp_path):
    service.life, service.sign_in_statuses = 3, [200, 503]
    load = {"concurrency": 1, "think_time": 0.05, "duration": 2}
    run = bench.run(scenario(OAUTH2, load=load), out=tmp_path / "run")
    assert run.summary.configurations[0].complete
    assert len(service.expiries) >= 2


async def test_a_refused_sign_in_is_not_repeated_and_shows_no_secret(service, configure):
    auth = {"login": LOGIN | {"body": {"password": "wrong-one"}}}
    with pytest.raises(TargetUnavailable, match=r"signing in failed.*/login.*401.*: \*\*\*"):
        await ask_signed_in(configure(url=service.url, auth=auth, ready="/health", **OWN))
    assert (service.sign_ins, service.served) == (1, [])


async def test_a_selector_that_finds_no_token_names_the_keys(service, configure):
    auth = {"login": LOGIN | {"token": "jwt"}}
    with pytest.raises(TargetUnavailable, match="no token at `jwt`; the reply has the keys data"):
        await ask_signed_in(configure(url=service.url, auth=auth, **OWN))


async def test_a_server_that_takes_the_secret_only_in_a_header(service, configure):
    service.basic_only = True
    assert (await ask_signed_in(configure(url=service.url, auth=OAUTH2, **OWN))).error is None


async def test_hooks_are_signed_in_too(service, configure):
    hooks = {"setup": [{"url": "/index"}], "teardown": [{"url": "/drop"}]}
    await ask_signed_in(configure(url=f"{service.url}/ask", auth=OAUTH2, **hooks, **OWN))
    assert (service.served, service.sign_ins) == (["/index", "/ask", "/drop"], 1)


async def test_a_commands_token_goes_where_the_template_says(service, configure):
    auth = {"command": [sys.executable, "-c", f"print({service.issue()!r})"]}
    reply = await ask_signed_in(configure(url=service.url + "?key={{token}}", auth=auth, **OWN))
    assert reply.error is None


@pytest.mark.parametrize(
    ("code", "words"),
    [("exit('log in first')", "code 1. log in first"), ("print('a\\nb')", "the token alone")],
)
async def test_a_command_that_gives_no_token(service, configure, code, words):
    auth = {"command": [sys.executable, "-c", code]}
    with pytest.raises(TargetUnavailable, match=words):
        await ask_signed_in(configure(url=service.url, auth=auth, **OWN))


async def test_a_judge_on_the_targets_host_signs_in_the_same_way(service, scenario):
    path = scenario(OAUTH2, scoring={"judge": {"url": f"{service.url}/v1", "model": "m"}})
    judge = read_scenario(path).configurations[0].scenario.scoring.judge
    assert await Chat(judge).ask([[{"role": "user", "content": "Hi"}]]) == ["Two years, dear ***"]


def test_a_judge_elsewhere_gets_the_token_only_if_it_asks(service, scenario):
    def auth_of(**judge):
        path = scenario(
            OAUTH2, scoring={"judge": {"url": "http://127.0.0.1:1", "model": "m"} | judge}
        )
        return read_scenario(path).configurations[0].scenario.scoring.judge.auth

    assert auth_of() is None
    assert auth_of(headers={"X-Key": "{{token}}"}).oauth2.token_url == f"{service.url}/token"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"auth": {}}, "give one of"),
        ({"auth": OAUTH2 | {"login": LOGIN}}, "give one of"),
        ({"auth": OAUTH2, "headers": {"authorization": "Bearer old"}}, "would replace"),
        ({"auth": {"command": ["no-such-program"]}}, "cannot run"),
        ({"auth": {"login": LOGIN | {"token": "a b"}}}, "login.token"),
        ({"auth": {"login": LOGIN | {"body": "{{pasword}}"}}}, "no setting is called"),
    ],
)
def test_a_wrong_auth_section_is_found_before_anything_is_sent(configure, settings, words):
    with pytest.raises(BadSetting, match=words):
        check_target(configure(url="http://127.0.0.1:1", **settings, **OWN), [])
