"""The store, the lock and a trial's ownership, on a disk and on an S3 server that misbehaves."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain, repeat

import pytest
from s3 import DROP, LOSE_ANSWER

from trex_rl.errors import BadInputError
from trex_rl.experiment.storage import lock
from trex_rl.experiment.storage.ownership import OwnedFolder, SupersededError, hand_over
from trex_rl.files.store import Store


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.system)])
def store(request, tmp_path):
    return Store(tmp_path if request.param == "disk" else request.getfixturevalue("s3").uri)


@pytest.mark.system
def test_a_write_is_one_request_and_a_read_two_whatever_the_size(s3):
    store = Store(s3.uri)
    store.names()
    for content in (b"small", bytes(range(256)) * 4000):
        s3.requests.clear()
        store.write("file", content)
        assert store.read("file") == content
        assert [method for method, _ in s3.requests] == ["PUT", "HEAD", "GET"]


@pytest.mark.parametrize("later", [b"[1, 2, 3, 4]", b"[]", b"[3, 4]"])
@pytest.mark.system
def test_a_file_that_is_replaced_during_a_read_is_read_whole(s3, later):
    store, versions = Store(s3.uri), [later]
    store.write("file", b"[1, 2]")

    def replace_before_the_content_is_sent(method, _):
        if method == "GET" and versions:
            store.write("file", versions.pop())

    s3.fault = replace_before_the_content_is_sent
    assert store.read("file") == later


@pytest.mark.system
def test_every_operation_outlasts_a_burst_of_faults(s3):
    store = Store(s3.uri)
    store.write("first", "answer")

    def in_a_burst(operation, *arguments):
        faults = chain([503, 500, DROP, LOSE_ANSWER], repeat(None))
        s3.fault = lambda *_: next(faults)
        return operation(*arguments)

    in_a_burst(store.write, "file", "text")
    assert in_a_burst(store.read, "file") == b"text"
    in_a_burst(store.remove, "first")
    assert in_a_burst(store.names) == ["file"]
    assert s3.failed == 16


@pytest.mark.system
def test_a_refusal_or_a_wrong_address_is_not_waited_out(s3):
    store = Store(s3.uri)
    store.names()
    s3.fault = lambda *_: 403
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        store.write("file", "text")
    assert s3.failed == 1
    s3.fault = lambda *_: None
    with pytest.raises(OSError, match="add scheme=http"):
        Store(s3.uri.replace("&scheme=http", "")).write("file", "text")


def test_the_lookup_of_a_buckets_region_outlasts_a_busy_server(monkeypatch):
    statuses = [503, 500, 429, 301]

    class Amazon(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(statuses.pop(0) if self.path == "/bucket" else 404)
            self.send_header("x-amz-bucket-region", "eu-north-1")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Amazon) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr("trex_rl.files.s3.AMAZON", f"http://127.0.0.1:{server.server_port}")
        assert Store("s3://key:secret@bucket/sweep").files.region == "eu-north-1"
        server.shutdown()
    assert not statuses


@pytest.mark.parametrize("secret", ["hunter2", "hunter2/a+b", "hunter2%2F"])
def test_the_keys_in_a_uri_are_never_shown(secret):
    uri = f"s3://key:{secret}@bucket/sweep?endpoint_override=127.0.0.1:9&region=own"
    with pytest.raises(BadInputError, match="s3://bucket/sweep") as refusal:
        Store(f"{uri}&no_such_option=1")
    assert "hunter2" not in str(refusal.value)
    if "/" not in secret:
        assert str(Store(uri) / "file").startswith("s3://bucket/sweep/file?")


@pytest.mark.parametrize("held_up", ["before its check", "after its check"])
def test_a_stale_worker_cannot_overwrite_its_successor(store, held_up, monkeypatch):
    hand_over(store, "first")
    stale, successor = OwnedFolder(store, "first"), OwnedFolder(store, "second")
    stale.write("state.json", "training")

    def check_with_a_gap():
        monkeypatch.delattr(stale, "check")
        if held_up == "after its check":
            stale.check()
        hand_over(store, "second")
        successor.write("state.json", "done")
        if held_up == "before its check":
            stale.check()

    stale.check = check_with_a_gap
    with pytest.raises(SupersededError):
        stale.write("state.json", "training on")
    with pytest.raises(SupersededError):
        stale.remove("state.json")
    assert store.read("state.json") == b"done"
    stale.close()
    successor.close()
    assert store.names() == [".owner", "state.json"]


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_a_lease_goes_by_the_stores_clock_and_no_other(store, skew, monkeypatch):
    def renew(_=None):
        lease = {"host": "elsewhere", "pid": 1, "started": 0, "beat": time.time() + skew}
        store.write_json(lock.LEASE, lease)

    renew()
    assert "elsewhere" in lock.live_driver(store)
    with monkeypatch.context() as patch:
        patch.setattr(lock.time, "sleep", renew)
        with pytest.raises(BadInputError, match="elsewhere"), lock.driver_lock(store):
            pass
    monkeypatch.setattr(lock, "STALE", 0)
    with lock.driver_lock(store):
        assert "elsewhere" not in lock.live_driver(store)
    assert store.names() == []


def test_of_drivers_that_start_together_exactly_one_runs(store, monkeypatch):
    together, refused = threading.Barrier(3), threading.Semaphore(0)
    monkeypatch.setattr(lock, "_wait_out_other_driver", lambda _: together.wait())

    def drive(_):
        try:
            with lock.driver_lock(store):
                return refused.acquire(timeout=30) and refused.acquire(timeout=30)
        except BadInputError:
            refused.release()

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(drive, range(3)), key=bool) == [None, None, True]


def test_a_driver_that_was_taken_for_dead_learns_it_and_leaves_the_lock_alone(store, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT", 0.05)
    first = lock.driver_lock(store)
    lost = first.__enter__()
    with monkeypatch.context() as patch:
        patch.setattr(lock, "_wait_out_other_driver", lambda _: None)
        with lock.driver_lock(store) as second_lost:
            assert lost.wait(30)
            first.__exit__(None, None, None)
            assert lock.live_driver(store)
            assert not second_lost.is_set()


@pytest.mark.parametrize("content", ["", "[]", '{"host": 1}'])
def test_a_damaged_lease_holds_nobody_up(tmp_path, content):
    store = Store(tmp_path)
    store.write(lock.LEASE, content)
    assert lock.live_driver(store) is None
