"""The server is private."""

import os
import re
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx
import psutil
import pytest
from websockets.exceptions import InvalidStatus

from agentgauge.web import links
from tests.support.product import run
from tests.support.serving import serving
from tests.support.systems import is_private


def test_every_route_needs_the_token_our_host_and_our_origin(home):
    with serving() as server:
        paths = server.ask("GET", "/openapi.json")["paths"]
        routes = [(method, re.sub("{.*?}", "x", path)) for path in paths for method in paths[path]]
        routes += [("get", path) for path in ("/visualizer", "/openapi.json", "/nothing")]
        refusals = [
            ({"Authorization": ""}, 401),
            ({"Authorization": f"Bearer {server.token[:-1]}"}, 401),
            ({"Authorization": b"Bearer \xe9"}, 401),
            ({"Origin": "http://shop.example"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": f"shop.example:{server.port}"}, 403),
            ({"Host": "localhost.shop.example"}, 403),
            ({"Host": "shop.example@localhost"}, 403),
            ({"Host": "192.0.2.1"}, 403),
        ]
        for headers, status in refusals:
            assert {server.request(*route, headers=headers).status_code for route in routes} == {
                status
            }
        for options in ({"additional_headers": {}}, {"origin": "http://shop.example"}):
            with pytest.raises(InvalidStatus, match="403"):
                server.socket(**options)
        scraper = (home / ".agentgauge/metrics.token").read_text().strip()
        as_scraper = {"Authorization": f"Bearer {scraper}"}
        statuses = {one: server.request(*one, headers=as_scraper).status_code for one in routes}
        assert statuses == dict.fromkeys(routes, 401) | {("get", "/metrics"): 200}
        with pytest.raises(InvalidStatus, match="403"):
            server.socket(additional_headers=as_scraper)
        ours = {"Host": "localhost:8080", "Origin": "http://localhost:8080"}
        assert server.get("/api/projects", headers=ours).status_code == 200
    assert (home / ".agentgauge/serve.token").read_text().strip() == server.token
    assert is_private(home / ".agentgauge/serve.token")
    assert is_private(home / ".agentgauge/metrics.token")


def test_the_link_and_its_cookie_open_only_an_empty_page():
    with serving() as server, httpx.Client(base_url=server.base_url) as browser:
        for path in (server.link, "/visualizer?view=now"):
            assert '<main id="view-base"></main>' in browser.get(path).text
        [cookie] = browser.cookies.jar
        assert server.token not in cookie.value
        headers = {"Cookie": f"{cookie.name}={cookie.value}"}
        assert (
            browser.get(f"/api/projects?token={server.token}", headers=headers).status_code == 401
        )
        assert "No agent is running" in server.get("/visualizer").text


def test_a_person_is_refused_with_a_page_and_a_script_with_json():
    with serving() as server, httpx.Client(base_url=server.base_url) as browser:
        for path in ("/", "/visualizer/", "/visualizer?token=old"):
            answer = browser.get(path, follow_redirects=True)
            assert (answer.status_code, "You are signed out" in answer.text) == (401, True)
        assert "serve.token" in browser.get("/api/projects").json()["detail"]
        assert "<p>The Host header" in browser.get("/", headers={"Host": "box.example"}).text

        assert browser.get(f"/?token={server.token}", follow_redirects=True).status_code == 200
        assert browser.get("/visualizer?token=old").headers["location"] == "/visualizer"
        assert browser.get("/visualizer", headers={"Authorization": "Bearer old"}).is_client_error


def test_listening_everywhere_gives_a_link_for_each_reachable_address(monkeypatch):
    interfaces = {
        "lo": ["127.0.0.1", "::1"],
        "wifi": ["192.0.2.7", "fe80::1%wifi", "2001:db8::7"],
        "cable": ["198.51.100.7"],
    }
    addresses = {
        name: [
            SimpleNamespace(address=one, family=socket.AF_INET6 if ":" in one else socket.AF_INET)
            for one in found
        ]
        for name, found in interfaces.items()
    }
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {"cable": SimpleNamespace(isup=False)})
    for host, names in [
        ("0.0.0.0", ["localhost", "192.0.2.7"]),
        ("::", ["localhost", "[2001:db8::7]"]),
        ("192.0.2.7", ["192.0.2.7"]),
    ]:
        wanted = [f"http://{name}:3000/visualizer?token=T" for name in names]
        assert links.for_listener(host, 3000, "T") == wanted


def test_the_token_lasts_until_a_new_one_is_asked_for(home):
    tokens = []
    for arguments in ([], [], ["--new-token"]):
        with serving(*arguments) as server:
            tokens.append((server.token, (home / ".agentgauge/metrics.token").read_text()))
    for first, second, third in zip(*tokens, strict=True):
        assert first == second != third
    (home / ".agentgauge/serve.token").write_text("")
    assert "--new-token" in run("serve", "--port=0", code=1).stderr


def test_another_name_needs_a_flag():
    with serving("--allow-host", "Box.example:13000") as server:
        assert server.get("/api/projects", headers={"Host": "box.example"}).status_code == 200


def test_what_keeps_it_from_starting_is_named(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use. Choose another with --port" in run("serve", f"--port={port}", code=1).stderr
    for url, cause in [
        (f"unix://{home}/absent.sock?password=secret", "Cannot reach Redis"),
        ("redis://:secret/secret@127.0.0.1:0", "percent-encoded"),
    ]:
        said = run(
            "serve", "--port=0", code=1, env=os.environ | {"AGENTGAUGE_REDIS_URL": url}
        ).stderr
        assert cause in said
        assert "secret" not in said


@pytest.mark.parametrize(
    "words", [["serve"], ["mcp"], ["worker", "--repo=x"], ["install", "--mcp"]]
)
def test_without_the_extra_it_is_named(words):
    hidden = "dict.fromkeys(['fastapi', 'mcp', 'redis'])"
    code = f"import sys; sys.modules |= {hidden}; from agentgauge.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert (done.returncode, "agentgauge[all]" in done.stderr) == (1, True)
