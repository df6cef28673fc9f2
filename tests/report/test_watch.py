"""What the server of `report --watch` hands out."""

import os
import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from made_up import results, serving, stored

from trex_rl.files.digests import digest
from trex_rl.report import watch

FILES = {"video.mp4": b"0123456789", "policy.onnx": b"weights"}


def get(address, path, **headers):
    connection = HTTPConnection(*address)
    connection.request("GET", path, headers=headers)
    answer = connection.getresponse()
    return answer.status, answer.read()


def finished(output):
    (trial,) = results("a", [1], output)
    trial.state.code = "1111"
    trial.state.digests = {name: digest(content) for name, content in FILES.items()}
    for name, content in FILES.items():
        trial.folder.write(name, content)
    trial.folder.write_json("episodes.json", {"spreads": {}, "footfalls": {}})
    return stored(output, [trial]), trial.folder


def video_of(address):
    return "/" + get(address, "/")[1].decode().split('<video src="')[1].split('"')[0]


@pytest.mark.parametrize("place", ["disk", pytest.param("s3", marks=pytest.mark.system)])
def test_the_watcher_serves_only_linked_files_and_only_on_loopback(request, tmp_path, place):
    store, _ = finished(tmp_path if place == "disk" else request.getfixturevalue("s3").uri)
    with serving(store) as address:
        assert address[0] == "127.0.0.1"
        video = video_of(address)
        assert get(address, video) == (200, b"0123456789")
        assert get(address, video, Range="bytes=2-4") == (206, b"234")
        assert get(address, video, Range="bytes=-3") == (206, b"789")
        assert get(address, video.replace("video.mp4", "state.json"))[0] == 404
        assert get(address, "/", Host="another-name")[0] == 403


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_named_on_the_page_and_not_served(tmp_path, monkeypatch, name):
    monkeypatch.setattr(watch, "FRESH_SECONDS", 0)
    monkeypatch.setattr(watch, "IDLE_RATIO", 0)
    store, folder = finished(tmp_path)
    with serving(store) as address:
        path = video_of(address).replace("video.mp4", name)
        assert b"is damaged" not in get(address, "/")[1]
        folder.write(name, FILES[name][:-1])
        os.utime(folder.local / name, (1, 1))  # The clock of a file system may be coarse.
        assert get(address, path) == (409, f"{folder / name} is damaged.".encode())
        for _ in range(2):
            assert f"{name} is damaged".encode() in get(address, "/")[1]


@pytest.mark.system
def test_the_command_serves_until_ctrl_c(tmp_path):
    finished(tmp_path)
    command = [sys.executable, "-m", "trex_rl", "report", tmp_path, "--watch"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            url = urlsplit(server.stdout.readline().split()[1])
            assert get((url.hostname, url.port), "/")[0] == 200
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.communicate()[1], server.returncode) == ("", 0)
