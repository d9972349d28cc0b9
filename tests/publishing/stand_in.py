"""The Hub as huggingface_hub's source describes it, kept in memory. Large files go by Git LFS."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

import yaml

from support.servers import Response

WRITE_TOKEN, READ_TOKEN = "hf_may_write", "hf_may_read"
OWNER = "team"
_PAGE = 40


@dataclass
class Repo:
    files: dict = field(default_factory=dict)
    private: bool = True
    gated: object = False
    sdk: str | None = None
    hardware: str = "cpu-basic"
    variables: dict = field(default_factory=dict)
    secrets: dict = field(default_factory=dict)
    # The files after each commit.
    history: list = field(default_factory=list)
    # By file: its content and title in the last commit that changed it.
    commits: dict = field(default_factory=dict)

    def record(self, title, names):
        self.commits |= {name: (self.files[name], title) for name in names}

    def last_commit(self, name):
        """A file that a test has changed by hand was edited on the Hub's pages."""
        content, title = self.commits.get(name, (None, None))
        title = title if content == self.files.get(name) else f"Update {name}"
        return {"id": self.sha, "title": title, "date": "2026-01-01T00:00:00.000Z"}

    @property
    def sha(self):
        return f"{len(self.history):040x}"

    def save(self, folder):
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


def front_matter(card):
    found = re.match(rb"---\n(.*?)\n---", card, re.DOTALL)
    return yaml.safe_load(found[1]) if found else {}


def refusal(status, message, code=None, **headers):
    headers |= {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})
    return Response({"error": message}, status, headers)


class StandInHub:
    """`intercept(request, answer)` may replace any answer, with or without calling `answer()`."""

    def __init__(self):
        self.repos, self.objects = {}, {}
        self.intercept = lambda request, answer: answer()

    def __call__(self, request):
        return self.intercept(request, lambda: self._answer(request))

    def _answer(self, request):
        path = urlsplit(request.path).path
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if path.startswith("/storage/"):
            assert not token, "the address is signed, so the token stays with the Hub"
            self.objects[hashlib.sha256(request.body).hexdigest()] = request.body
            return Response()
        if token not in ("", WRITE_TOKEN, READ_TOKEN):
            return refusal(401, "Invalid credentials in Authorization header")
        if path == "/api/validate-yaml":
            if "license: invalid" in request.json["content"]:
                return Response({"errors": [{"message": '"license" is not a known one'}]}, 400)
            return Response({})
        if request.method not in ("GET", "HEAD") and token != WRITE_TOKEN:
            return refusal(403, "You have read access but not the required permissions")
        if path == "/api/repos/create":
            return self._create(request)
        parts = re.fullmatch(r"(?:/api)?/(\w+/[^/]+/[^/]+?)(?:\.git)?(?:/([\w-]+)/?(.*))?", path)
        repo = parts and self.repos.get(parts[1])
        if not repo or (repo.private and not (token and f"/{OWNER}/" in path)):
            return refusal(404 if token else 401, "Repository not found", "RepoNotFound")
        if request.method not in ("GET", "HEAD") and f"/{OWNER}/" not in path:
            return refusal(403, "Forbidden: pass `create_pr=1` to create a Pull Request")
        home = f"http://{request.headers['host']}/{parts[1]}"
        return getattr(self, f"_{parts[2] or 'describe'}".replace("-", "_"))(repo, request, home)

    def _create(self, request):
        asked = request.json
        name = f"{asked['type']}s/{asked['organization']}/{asked['name']}"
        if name in self.repos:
            return refusal(409, "You already created this repo")
        if asked["organization"] != OWNER:
            return refusal(403, "You don't have the rights to create a repo under this namespace")
        repo = Repo({".gitattributes": b"*.parquet filter=lfs\n"}, sdk=asked.get("sdk"))
        repo.private = asked.get("visibility") == "private"
        repo.hardware = asked.get("hardware", repo.hardware)
        if repo.sdk:
            repo.files["README.md"] = f"---\ntitle: New\nsdk: {repo.sdk}\n---\n".encode()
        if repo.sdk == "static":
            repo.files |= {"index.html": b"<h1>Welcome</h1>", "style.css": b"body {}"}
        repo.record("initial commit", repo.files)
        self.repos[name] = repo
        return Response({"url": f"http://{request.headers['host']}/{name}"})

    def _describe(self, repo, request, home):
        siblings = [{"rfilename": name, "size": len(body)} for name, body in repo.files.items()]
        return Response(
            {"id": "/".join(home.split("/")[-2:]), "sha": repo.sha, "siblings": siblings}
            | {"private": repo.private, "gated": repo.gated}
            | {"cardData": front_matter(repo.files.get("README.md", b""))}
        )

    def _tree(self, repo, request, home):
        folders = {name.rpartition("/")[0] for name in repo.files} - {""}
        entries = [{"type": "directory", "path": name, "oid": "0" * 40} for name in sorted(folders)]
        entries += [_entry(name, content) for name, content in sorted(repo.files.items())]
        address = urlsplit(request.path)
        query = parse_qs(address.query.lower())
        if query.get("recursive") == ["false"] and query.get("expand") == ["true"]:
            top = [entry for entry in entries if "/" not in entry["path"]]
            return Response([e | {"lastCommit": repo.last_commit(e["path"])} for e in top])
        start = int(query.get("cursor", [0])[0])
        following = f"http://{request.headers['host']}{address.path}?cursor={start + _PAGE}"
        link = {"Link": f'<{following}>; rel="next"'} if start + _PAGE < len(entries) else {}
        return Response(entries[start : start + _PAGE], headers=link)

    def _resolve(self, repo, request, home):
        content = repo.files[urlsplit(request.path).path.split("/", 6)[6]]
        etag = hashlib.sha1(content).hexdigest()
        return Response(content, headers={"X-Repo-Commit": repo.sha, "ETag": etag})

    def _preupload(self, repo, request, home):
        ignored = repo.files.get(".gitignore", b"").decode().split()
        modes = [
            {"path": name, "shouldIgnore": name in ignored}
            | {"uploadMode": "lfs" if name.endswith(".parquet") else "regular"}
            for name in (file["path"] for file in request.json["files"])
        ]
        return Response({"files": modes})

    def _info(self, repo, request, home):
        """Git LFS's batch request. An object without actions is stored already."""
        objects = request.json["objects"]
        for asked in objects:
            if asked["oid"] not in self.objects:
                address = f"http://{request.headers['host']}/storage/{asked['oid']}"
                asked["actions"] = {"upload": {"href": address}}
        return Response({"transfer": "basic", "objects": objects})

    def _commit(self, repo, request, home):
        header, *operations = map(json.loads, request.body.splitlines())
        if header["value"].get("parentCommit", repo.sha) != repo.sha:
            return refusal(412, "A commit has happened since")
        files = dict(repo.files)
        for key, value in ((operation["key"], operation["value"]) for operation in operations):
            if key == "deletedFile":
                del files[value["path"]]
            elif key == "lfsFile":
                files[value["path"]] = self.objects[value["oid"]]
            else:
                files[value["path"]] = base64.b64decode(value["content"])
        changed = [name for name in files if files[name] != repo.files.get(name)]
        repo.files = files
        repo.record(header["value"]["summary"], changed)
        repo.history.append(dict(files))
        return Response({"commitUrl": f"{home}/commit/{repo.sha}", "commitOid": repo.sha})

    def _super_squash(self, repo, request, home):
        repo.history = [dict(repo.files)]
        repo.record(request.json["message"], repo.files)
        return Response({})

    def _settings(self, repo, request, home):
        repo.gated = request.json.get("gated", repo.gated)
        if "visibility" in request.json:
            repo.private = request.json["visibility"] == "private"
        return Response({})

    def _variables(self, repo, request, home):
        if request.method == "POST":
            repo.variables[request.json["key"]] = request.json["value"]
        return Response({name: {"value": value} for name, value in repo.variables.items()})

    def _secrets(self, repo, request, home):
        repo.secrets[request.json["key"]] = request.json["value"]
        return Response({})

    def _hardware(self, repo, request, home):
        repo.hardware = request.json["flavor"]
        return self._runtime(repo, request, home)

    def _runtime(self, repo, request, home):
        return Response({"stage": "BUILDING", "hardware": {"requested": repo.hardware}})


def _entry(name, content):
    blob = hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()
    entry = {"type": "file", "path": name, "size": len(content), "oid": blob}
    if name.endswith(".parquet"):  # The blob of such a file is its pointer.
        oid = hashlib.sha256(content).hexdigest()
        entry |= {"oid": "1" * 40, "lfs": {"oid": oid, "size": len(content), "pointerSize": 130}}
    return entry
