"""Headless Chromium, driven through ChromeDriver's WebDriver protocol."""

import base64
import contextlib
import http.client
import json
import os
import re
import shutil
import subprocess
import tempfile

import support

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
TAB, ENTER, ESCAPE = "\ue004", "\ue007", "\ue00c"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update",
         "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP ctxprof.test 127.0.0.1, MAP * ~NOTFOUND, "
         "EXCLUDE 127.0.0.1"]
if os.geteuid() == 0:
    FLAGS.append("--no-sandbox")  # Chromium refuses to start as root without.


class Stale(AssertionError):
    """The page replaced an element between finding it and using it."""


class Browser:
    """One window. Elements are named by CSS selectors, and waited for."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory(prefix="ctxprof-browser-")
        self.driver = subprocess.Popen(["chromedriver", "--port=0"], text=True,
                                       stdout=subprocess.PIPE)
        self.session = "/session"
        try:
            self.connect()
        except BaseException:
            self.stop()
            raise

    def connect(self):
        port = next(int(match[1]) for line in self.driver.stdout
                    if (match := re.search(r"successfully on port (\d+)", line)))
        self.http = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        options = {
            "binary": shutil.which("chromium"),
            "args": [*FLAGS, f"--user-data-dir={self.folder.name}"],
        }
        self.session += "/" + self.call("", capabilities={"alwaysMatch": {
            "acceptInsecureCerts": True,  # Tests make their own.
            "goog:chromeOptions": options,
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }})["sessionId"]
        self.resize(1280, 800)

    def close(self):
        try:
            self.call("", method="DELETE")
        finally:
            self.stop()

    def stop(self):
        self.driver.terminate()
        self.driver.wait()
        self.driver.stdout.close()
        self.folder.cleanup()

    def call(self, path, method="POST", **body):
        self.http.request(method, self.session + path,
                          json.dumps(body) if method == "POST" else None)
        response = self.http.getresponse()
        value = json.load(response)["value"]
        if response.status != 200:
            stale = value["error"] == "stale element reference"
            raise (Stale if stale else AssertionError)(
                f"{path}: {value['message']}")
        return value

    def devtools(self, command, **parameters):
        self.call("/goog/cdp/execute", cmd=command, params=parameters)

    def resize(self, width, height):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width,
                      height=height, deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.devtools("Emulation.setEmulatedMedia", features=[
            {"name": "prefers-color-scheme", "value": scheme}])

    def download_to(self, folder):
        self.devtools("Browser.setDownloadBehavior", behavior="allow",
                      downloadPath=str(folder))

    def open(self, url):
        """Loads the page anew, even if only the fragment differs."""
        self.call("/url", url="about:blank")
        self.call("/url", url=url)

    def evaluate(self, expression, *arguments):
        return self.call("/execute/sync", script=f"return {expression}",
                         args=arguments)

    def find(self, selector, text=""):
        """The first such element whose text includes `text`, once at rest."""
        return support.wait_until(lambda: self.evaluate(
            "!document.querySelector('[aria-busy]') && "
            "[...document.querySelectorAll(arguments[0])].find("
            "element => element.textContent.includes(arguments[1]))",
            selector, text), f"there is a {selector} {text}")

    def texts(self, selector):
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".map(element => element.textContent)", selector)

    def click(self, selector, text=""):
        def clicked():
            with contextlib.suppress(Stale):
                self.call(f"/element/{self.find(selector, text)[ELEMENT]}/click")
                return True
        support.wait_until(clicked, f"{selector} {text} stays to be clicked")

    def press(self, keys):
        """Types wherever the focus is."""
        self.call("/actions", actions=[{"type": "key", "id": "keys", "actions": [
            {"type": step, "value": key}
            for key in keys for step in ("keyDown", "keyUp")]}])

    def errors(self):
        """Exceptions and breaches of policy since the last call."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")
                if entry["source"] != "network"]

    def screenshot(self):
        return base64.b64decode(self.call("/screenshot", method="GET"))
