"""Merge servers, agents and NATS servers for tests, all on loopback."""

import collections
import http.client
import http.server
import json
import re
import shutil
import socket
import subprocess
import threading
import time

import support

NATS_SERVER = shutil.which("nats-server") or "/usr/sbin/nats-server"
NGINX = shutil.which("nginx") or "/usr/sbin/nginx"


class Response(collections.namedtuple("Response", "status headers body")):
    @property
    def json(self):
        return json.loads(self.body)

    @property
    def problem(self):
        return self.status, self.json["error"]["code"]


class Daemon:
    """A process with its output in a file. It can be started again."""

    def __init__(self, log, *command, **options):
        self.command = [str(word) for word in command]
        self.options = {"env": support.environment()} | options
        self.log_path = log
        self.start()

    def start(self):
        with open(self.log_path, "ab") as log:
            self.log_start = log.tell()
            self.process = subprocess.Popen(self.command, stdout=log,
                                            stderr=log, **self.options)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """Kills it, and insists that it had not ended by itself."""
        assert self.process.poll() is None, self.log[-2000:]
        self.kill()
        self.start()

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    @property
    def log(self):
        """Since the last start."""
        with open(self.log_path, errors="replace") as log:
            log.seek(self.log_start)
            return log.read()

    def wait_for(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log)
            assert match or not ended, f"ended without {pattern}:\n{self.log}"
            return match
        return support.wait_until(found, f"the log has {pattern}", 60)


class Server(Daemon):
    """A daemon that answers HTTP; `tls` is the client's ssl.SSLContext."""

    tls = None

    def start(self):
        super().start()
        self.url, port = self.wait_for(r"listening on (\S+:(\d+))\n").groups()
        self.port = int(port)

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port,
                                               timeout=60, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def request(self, method, path, body=None, token=None, **headers):
        headers = {name.replace("_", "-"): value
                   for name, value in headers.items()}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        connection = self.connect()
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def post(self, body, query="", **headers):
        return self.request("POST", f"/v1/profiles?{query}", body, **headers)

    def metric(self, name):
        text = self.get("/metrics").body.decode()
        return float(re.search(rf"^ctxprof_{re.escape(name)} (\S+)$", text,
                               re.M)[1])


class Script(http.server.BaseHTTPRequestHandler):
    """Answers with the server's `answers` in turn, and keeps the requests."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers, body))
        self.server.times.append(time.monotonic())
        answers = self.server.answers
        status, text, *headers = answers.pop(0) if len(answers) > 1 else answers[0]
        if status:
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


class TestCase(support.TestCase):
    def setUp(self):
        super().setUp()
        self.spool = self.dir / "spool"
        self.spool.mkdir()
        self.daemons = 0

    def daemon(self, *command, kind=Daemon, **options):
        self.daemons += 1
        daemon = kind(self.dir / f"{self.daemons}.log", *command, **options)
        self.addCleanup(daemon.kill)
        return daemon

    def reserve_port(self):
        """A port that stays this test's even while nothing listens on it."""
        holder = socket.socket()
        self.addCleanup(holder.close)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def serve(self, *args, verb="serve", db=None, port=0, **options):
        return self.daemon(support.INGEST, "--db", db or self.db, verb,
                           "--listen", f"127.0.0.1:{port}", *args, kind=Server,
                           **options)

    def serve_with_tmpdir(self, size, *args):
        """A server whose TMPDIR is a file system of that size."""
        if support.run("unshare", "-rm", "true", status=None).returncode:
            self.skipTest("no user namespaces, so no small file system")
        return self.daemon(
            "unshare", "-rm", "sh", "-c",
            f'mount -t tmpfs -o size={size} tmpfs "$TMPDIR" && exec "$@"', "sh",
            support.INGEST, "--db", self.db, "serve", "--listen", "127.0.0.1:0",
            *args, kind=Server, env=support.environment({"TMPDIR": self.spool}))

    def push_command(self, url, *args, spool=None):
        return support.INGEST, "push", "--to", url, *args, spool or self.spool

    def agent(self, url, *args, spool=None):
        return self.daemon(*self.push_command(url, *args, spool=spool),
                           env=support.environment({"no_proxy": "*"}))

    def push(self, url, *args, **options):
        return support.run(*self.push_command(url, "--once", *args),
                           env={"no_proxy": "*"}, **options)

    def spooled(self, spool=None):
        """The files that have been neither delivered nor rejected."""
        spool = spool or self.spool
        return [*spool.glob("*raw"), *spool.glob(".claimed/*")]

    def drained(self):
        support.wait_until(lambda: not self.spooled(), "the spool is empty", 90)

    def file(self, name, content):
        (self.dir / name).write_bytes(
            content.encode() if isinstance(content, str) else content)
        return self.dir / name

    def certificate(self, name="tls"):
        """A self-signed one for 127.0.0.1, and its key."""
        paths = self.dir / f"{name}.crt", self.dir / f"{name}.key"
        support.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj",
                    "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-out", paths[0], "-keyout", paths[1])
        return paths

    def scripted_server(self, *answers):
        """Answers are (status, text, header...); status 0 cuts the connection."""
        server = http.server.HTTPServer(("127.0.0.1", 0), Script)
        server.answers, server.requests, server.times = list(answers), [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def nginx(self, server, path="/", tls=None):
        """Its port. Apart from where its files go, it has all its defaults."""
        port = self.reserve_port()
        folder = self.dir / f"nginx{port}"
        folder.mkdir()
        paths = "".join(f"{kind}_temp_path {kind};" for kind in
                        ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        keys = "ssl; ssl_certificate %s; ssl_certificate_key %s" % tls if tls else ""
        (folder / "conf").write_text(f"""
            daemon off; master_process off; pid pid; events {{}}
            http {{ access_log off; {paths}
                server {{ listen 127.0.0.1:{port} {keys};
                    location {path} {{ proxy_pass {server.url}/; }} }} }}""")
        self.daemon(NGINX, "-e", "stderr", "-p", folder, "-c", "conf")
        support.wait_until((folder / "pid").exists, "nginx listens")
        return port

    def nats(self, *args, count=1):
        """A server, or a cluster of `count`, and their URLs as one."""
        ports = [self.reserve_port() for _ in range(count)]
        routes = [f"nats://127.0.0.1:{self.reserve_port()}" for _ in ports]
        nodes = []
        for port, route in zip(ports, routes):
            cluster = ("--cluster_name", "test", "--cluster", route,
                       "--routes", ",".join(routes)) if count > 1 else ()
            nodes.append(self.daemon(
                NATS_SERVER, "--addr", "127.0.0.1", "--port", port,
                "--name", f"node{port}", "--jetstream",
                "--store_dir", self.dir / f"nats{port}", *cluster, *args))
            nodes[-1].port, nodes[-1].store = port, self.dir / f"nats{port}"
        for node in nodes:
            node.wait_for("Server is ready")
        return nodes, ",".join(f"nats://127.0.0.1:{port}" for port in ports)
