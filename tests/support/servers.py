"""Loopback stand-ins for the services that the product calls."""

import json
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    # With this, `body` is sent raw, and then these bytes at ten a second.
    trickled: bytes = b""


class LoopbackServer:
    """`respond` returns a Response, or None to drop the connection."""

    def __init__(self, respond):
        requests = self.requests = []

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(self.command, self.path, headers, body)
                requests.append(request)
                response = respond(request)
                if response is None:
                    return
                if response.trickled:
                    self.wfile.write(response.body)
                    for byte in response.trickled:
                        self.wfile.write(bytes([byte]))
                        time.sleep(0.1)
                    return
                content, kind = response.body, "application/octet-stream"
                if not isinstance(content, bytes):
                    content, kind = json.dumps(content).encode(), "application/json"
                self.send_response(response.status)
                standard = {"content-type": kind, "content-length": len(content)}
                for name, value in (standard | response.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_HEAD = do_DELETE = answer

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None  # Clients hang up on purpose here.
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def failure(status, message, code=None, **more):
    return Response({"error": {"message": message, "code": code, **more}}, status)


def trickle(part="body"):
    """A reply that takes a minute, and never keeps its reader waiting long for the next byte."""
    start = b"Content-Length: 600\r\n\r\n" if part == "body" else b"X-Slow: "
    return Response(b"HTTP/1.1 200 OK\r\n" + start, trickled=b"x" * 600)


def completion(text, finish="stop", top_logprobs=None):
    choice = {"index": 0, "finish_reason": finish, "text": text}
    choice["message"] = {"role": "assistant", "content": text}
    if top_logprobs is not None:
        top = [{"token": token, "logprob": value} for token, value in top_logprobs.items()]
        choice["logprobs"] = {"content": [{"token": text, "logprob": 0, "top_logprobs": top}]}
    return Response({"id": "x", "object": "chat.completion", "choices": [choice]})


def scene_writer(request):
    """A language model that keeps the prompt and varies with the seed."""
    prompt = request.json["messages"][-1]["content"]
    return completion(f"A {prompt} stands in scene number {request.json['seed']}.")
