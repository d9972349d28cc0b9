"""A reverse proxy on loopback that ends TLS, with the headers that nginx and Caddy add."""

import re
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress


@contextmanager
def tls_proxy(upstream_port, folder):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    class OneRequest(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as client,
                client.makefile("rb") as asked,
                socket.create_connection(("127.0.0.1", upstream_port)) as app,
            ):
                head = b""
                while (line := asked.readline()).strip():
                    head += b"" if line.lower().startswith(b"connection:") else line
                if not (host := re.search(rb"(?im)^host: (\S+)", head)):
                    return
                head += b"X-Forwarded-Proto: https\r\nX-Forwarded-Host: %s\r\n" % host[1]
                length = re.search(rb"(?im)^content-length: (\d+)", head)
                body = asked.read(int(length[1])) if length else b""
                app.sendall(head + b"Connection: close\r\n\r\n" + body)
                while part := app.recv(2**16):
                    client.sendall(part)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), OneRequest) as server:
        server.daemon_threads = True
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
