"""Redis and nginx from Debian's source packages, built and run on loopback."""

import contextlib
import socket

import fleet
import sources
import support

REDIS_ROOT = "--ctxprof-root=readQueryFromClient"

NGINX_CONF = """
daemon off;
worker_processes 2;
error_log stderr notice;
events {}
http { access_log off; server { listen 127.0.0.1:%d; root html; } }
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@contextlib.contextmanager
def running(folder, ready, *command, env):
    """A daemon that has logged `ready`, and must end cleanly on SIGTERM."""
    daemon = fleet.Daemon(folder / "log", *command, cwd=folder,
                          env=support.environment(env))
    try:
        daemon.wait_for(ready)
        yield daemon
    finally:
        try:
            status = daemon.stop()
        finally:
            daemon.kill()
    assert status == 0, daemon.log


def make_redis(folder, compiler, flags, *words):
    """Builds in `folder`, which is filled with the sources if it is new."""
    if not folder.exists():
        sources.copy("redis", folder)
    sources.make(folder / "src", f"CC={compiler}", f"CFLAGS={' '.join(flags)}",
                 "MALLOC=libc", "USE_SYSTEMD=no", *words)
    return folder / "src" / "redis-server"


@contextlib.contextmanager
def redis(program, folder, env):
    """Gives the port of an empty server that saves nothing."""
    port = free_port()
    with running(folder, "Ready to accept", program, "--bind", "127.0.0.1",
                 "--port", port, "--save", "", env=env):
        yield port


def make_nginx(folder, compiler, flags):
    sources.copy("nginx", folder)
    support.run("./configure", f"--with-cc={compiler}", f"--prefix={folder}",
                "--without-http_rewrite_module", cwd=folder,
                env={"CFLAGS": " ".join(flags)}, timeout=1800)
    sources.make(folder)
    (folder / "logs").mkdir()
    return folder / "objs" / "nginx"


@contextlib.contextmanager
def nginx(program, env):
    """Gives the port of a master and two workers that serve the sample page."""
    folder, port = program.parents[1], free_port()
    (folder / "conf" / "nginx.conf").write_text(NGINX_CONF % port)
    with running(folder, r"(?s)(start worker process \d.*){2}", program, env=env):
        yield port
