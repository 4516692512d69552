"""Real nginx as a TLS proxy in front of a server whose pace is known."""

import socket
import subprocess
import time

import pytest
import trustme

import bench

CONFIGURATION = """
user root;  # ignored unless it starts as root
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  server {{
    listen 127.0.0.1:{port} ssl;
    http2 on;
    ssl_certificate server.pem;
    ssl_certificate_key server.pem;
    keepalive_requests 3;
    proxy_http_version 1.1;
    location /direct/ {{ proxy_pass {upstream}/; proxy_buffering off; }}
    location /buffered/ {{ proxy_pass {upstream}/; proxy_buffering on; }}
  }}
}}
"""
TOKENS, FIRST_MS, GAP_MS = 6, 20, 60


@pytest.fixture
def nginx(installed, clockwork, tmp_path):
    upstream = clockwork("--ttft-ms", FIRST_MS, "--itl-ms", GAP_MS, "--tokens", TOKENS)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    certificate.write_to_path(tmp_path / "server.pem")
    (tmp_path / "nginx.conf").write_text(CONFIGURATION.format(port=port, upstream=upstream.url))
    (tmp_path / "var/tmp/nginx").mkdir(parents=True)
    command = [installed("bin/nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as server:
        while not (tmp_path / "nginx.pid").exists():  # it is written once the port is open
            assert server.poll() is None
            time.sleep(0.02)
        yield f"https://127.0.0.1:{port}"
        server.terminate()


def run_through(url, folder):
    (folder / "golden.jsonl").write_text('{"query": "Which sound?", "expected_answer": "tick"}\n')
    (folder / "scenario.yaml").write_text(
        f"golden: golden.jsonl\ntarget: {{kind: openai, url: '{url}', tls: {{ca: ca.pem}}}}\n"
        "stream: true\nload: {concurrency: 2, requests: 8}\n"
    )
    run = bench.run(folder / "scenario.yaml", out=folder / "run")
    replies = [record.reply for _, record in run.records()]
    assert {(reply.error, reply.answer) for reply in replies} == {(None, " tick" * TOKENS)}
    [configuration] = run.summary.configurations
    return replies, [warning.code for warning in configuration.warnings]


def test_a_stream_keeps_its_pace_without_buffering(nginx, tmp_path):
    replies, warnings = run_through(f"{nginx}/direct", tmp_path)
    assert max(reply.end - reply.first_text for reply in replies) * 1000 > GAP_MS
    assert "buffered" not in warnings


def test_a_buffered_stream_is_timed_as_it_arrived_and_is_pointed_out(nginx, tmp_path):
    replies, warnings = run_through(f"{nginx}/buffered", tmp_path)
    whole_reply_ms = FIRST_MS + (TOKENS - 1) * GAP_MS
    assert min(reply.first_text - reply.sent for reply in replies) * 1000 >= whole_reply_ms
    assert "buffered" in warnings
