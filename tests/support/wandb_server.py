"""A stand-in for W&B's service on loopback, with just what the real client asks for."""

import base64
import gzip
import json
import re
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "k3y" + "0" * 37
IDENTITY_TOKEN = "signed.by.provider"
LOGINS = ("Basic " + base64.b64encode(f"api:{KEY}".encode()).decode(), "Bearer access")


class WandbServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.env = {"WANDB_BASE_URL": self.url, "WANDB_API_KEY": KEY}
        self.runs = defaultdict(dict)
        self.history = defaultdict(list)
        self.calls = defaultdict(list)
        self.files = {}
        self.projects = {}
        """The entity and the project of each run."""
        self.deleted = {}
        """The status that refuses each deleted run's id: the client retries 409, but not 410."""
        self.artifacts = {}
        """The files of each committed artifact."""
        self.refusing = self.gone = self.storage_hangs = False
        self.upload_seconds = 0
        """That the storage takes for each file, one after another."""
        self.storage, self.stopped = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, request, client_address):
        return not self.gone

    def run_named(self, name):
        return next(key for key, run in self.runs.items() if run.get("displayName") == name)

    def answer(self, operation, given):
        self.calls[operation].append(given)
        entity, name = given.get("entity") or "team", given.get("project") or "trex-rl"
        project = {"name": name, "entity": {"name": entity}}
        if operation == "UpsertBucket":
            name = given.get("name") or given["id"]
            self.projects.setdefault(name, (entity, project["name"]))
            self.runs[name].update({key: value for key, value in given.items() if value})
            bucket = {
                "id": name,
                "name": name,
                "displayName": self.runs[name].get("displayName"),
                "project": project,
            }
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if operation == "RunResumeStatus":
            return {"model": {**project, "bucket": self._resumed(given["name"])}}
        if operation == "CreateRunFiles":
            files = [
                {"name": name, "uploadUrl": f"{self.url}/{given['run']}/{name}"}
                for name in given["files"]
            ]
            return {"createRunFiles": {"runID": given["run"], "uploadHeaders": [], "files": files}}
        if operation == "CreateArtifact":
            name = given["input"]["artifactCollectionName"]
            state = "COMMITTED" if name in self.artifacts else "PENDING"
            artifact = {"id": name, "state": state, "artifactSequence": {}}
            return {"createArtifact": {"artifact": artifact}}
        if operation in ("CreateArtifactManifest", "UpdateArtifactManifest"):
            name = given.get("artifactID") or given["artifactManifestID"]
            manifest = {"id": name, "file": {"id": name, **self._upload(f"manifests/{name}")}}
            return {operation[0].lower() + operation[1:]: {"artifactManifest": manifest}}
        if operation == "CreateArtifactFiles":
            edges = [
                {"node": {"artifact": {"id": file["artifactID"]}, **self._upload(_place(file))}}
                for file in given["input"]["artifactFiles"]
            ]
            return {"createArtifactFiles": {"files": {"edges": edges}}}
        if operation == "CommitArtifact":
            name = given["artifactID"]
            self.artifacts[name] = {
                file: self.files["/" + _place({"artifactID": name, "name": file})]
                for file in json.loads(self.files[f"/manifests/{name}"])["contents"]
            }
            return {"commitArtifact": {"artifact": {"id": name, "digest": "digest"}}}
        if operation == "ArtifactType":
            return {"project": {"artifact": None}}
        if operation == "ArtifactByID":
            return {"artifact": _artifact(given["id"], {**project, "id": "p", "internalId": "p"})}
        if operation == "UseArtifact":
            return {"useArtifact": {"artifact": {"id": "used"}}}
        if operation.startswith("UpsertView"):
            return {"upsertView": {"view": {"id": "view", "name": given["name"]}, "inserted": True}}
        viewer = {
            "id": "user",
            "entity": "team",
            "username": "user",
            "flags": "{}",
            "teams": {"edges": []},
        }
        return {
            "viewer": viewer,
            "serverInfo": {"features": []},
            "project": {"internalId": "project"},
        }

    def _upload(self, place):
        return {"uploadUrl": f"{self.url}/{place}", "uploadHeaders": []}

    def _resumed(self, name):
        if name not in self.runs or name in self.deleted:
            return None
        history = self.history[name]
        return {
            "id": name,
            "name": name,
            "config": "{}",
            "summaryMetrics": "{}",
            "eventsTail": "[]",
            "historyLineCount": len(history),
            "eventsLineCount": 0,
            "logLineCount": 0,
            "tags": [],
            "historyTail": json.dumps([json.dumps(row) for row in history[-1:]]),
            "wandbConfig": '{"t": 1}',
        }


def _place(file):
    return f"artifacts/{file['artifactID']}/{file['name']}"


def _artifact(name, project):
    empty = ["description", "metadata", "historyStep", "updatedAt"]
    return {
        "__typename": "Artifact", "id": name, "versionIndex": 0, "artifactType": {"name": "model"},
        "artifactSequence": {"__typename": "ArtifactSequence", "name": name, "project": project},
        "ttlDurationSeconds": 0, "ttlIsInherited": False, "tags": [], "aliases": [], "size": 1,
        "state": "COMMITTED", "digest": "digest", "commitHash": "hash", "fileCount": 1,
        "createdAt": "2026-01-01T00:00:00", **dict.fromkeys(empty),
    }  # fmt: skip


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self._body()
        if self.path == "/oidc/token":
            known = f"assertion={IDENTITY_TOKEN}" in content.decode()
            self._reply({"access_token": "access", "expires_in": 3600}, 200 if known else 401)
            return
        body = json.loads(content)
        given = body.get("variables") or {}
        run = given.get("name")
        if self.server.refusing or self.headers["Authorization"] not in LOGINS:
            self._reply({"errors": [{"message": "user is not logged in"}]}, 401)
        elif len(given.get("jobType") or "") > 64:
            self._reply({"errors": [{"message": "64 limit exceeded for JobType"}]}, 400)
        elif run in self.server.deleted and "upsertBucket" in body["query"]:
            message = f"run {run} was previously created and deleted; try a new run id"
            self._reply({"errors": [{"message": message}]}, self.server.deleted[run])
        elif self.path.endswith("file_stream") and self.path.split("/")[-2] in self.server.deleted:
            self._reply({"error": "run not found"}, 404)
        elif self.path.endswith("file_stream"):
            content = body.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            self.server.history[self.path.split("/")[-2]] += map(json.loads, content)
            self._reply({})
        else:
            operation = re.search(r"(?:query|mutation)\s+(\w+)", body["query"]).group(1)
            self._reply({"data": self.server.answer(operation, given)})

    def do_PUT(self):
        content = self._body()
        if self.server.storage_hangs:
            self.server.stopped.wait()
            return
        with self.server.storage:
            time.sleep(self.server.upload_seconds)
        self.server.files[self.path] = content
        self._reply({})

    def log_message(self, *_):
        pass

    def _body(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return (
            gzip.decompress(content) if self.headers.get("Content-Encoding") == "gzip" else content
        )

    def _reply(self, value, status=200):
        content = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
