"""Headless browsers: Chromium through ChromeDriver, and Firefox through its own
Marionette protocol. Both take WebDriver's commands."""

import base64
import contextlib
import http.client
import json
import os
import pathlib
import re
import shutil
import socket
import subprocess
import tempfile

import support

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
TAB, ENTER, ESCAPE = "\ue004", "\ue007", "\ue00c"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"

CHROMIUM_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                  "--disable-background-networking", "--disable-component-update",
                  "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
                  "--host-resolver-rules=MAP ctxprof.test 127.0.0.1, MAP * ~NOTFOUND, "
                  "EXCLUDE 127.0.0.1"]
if os.geteuid() == 0:
    CHROMIUM_FLAGS.append("--no-sandbox")  # Chromium refuses to start as root without.

# Marionette turns off more by itself. With names unresolved, nothing leaves.
FIREFOX_PREFERENCES = {
    "marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
    "network.dns.localDomains": "ctxprof.test", "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True, "app.normandy.enabled": False,
    "extensions.update.enabled": False, "media.gmp-manager.updateEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False, "dom.push.connection.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "browser.download.viewableInternally.enabledTypes": "",
}


class Stale(AssertionError):
    """The page replaced an element between finding it and using it."""


def check(command, error):
    if error:
        stale = error["error"] == "stale element reference"
        raise (Stale if stale else AssertionError)(f"{command}: {error['message']}")


class Browser:
    """One window. Elements are named by CSS selectors, and waited for."""

    def __init__(self):
        self.resources = contextlib.ExitStack()
        self.folder = pathlib.Path(self.resources.enter_context(
            tempfile.TemporaryDirectory(prefix="ctxprof-browser-")))
        try:
            self.connect()
            self.resize(1280, 800)
        except BaseException:
            self.close()
            raise

    def close(self):
        self.resources.close()

    def launch(self, *command, **options):
        process = self.resources.enter_context(subprocess.Popen(command, **options))
        self.resources.callback(process.terminate)
        return process

    def open(self, url):
        """Loads the page anew, even if only the fragment differs."""
        self.call("Navigate", url="about:blank")
        self.call("Navigate", url=url)

    def evaluate(self, expression, *arguments):
        return self.call("ExecuteScript", script=f"return {expression}",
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
                self.call("ElementClick", id=self.find(selector, text)[ELEMENT])
                return True
        support.wait_until(clicked, f"{selector} {text} stays to be clicked")

    def choose(self, name, value):
        self.click(f"select[name={json.dumps(name)}] [value={json.dumps(value)}]")

    def press(self, keys):
        """Types wherever the focus is."""
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": [
            {"type": step, "value": key}
            for key in keys for step in ("keyDown", "keyUp")]}])

    def mouse(self, *steps):
        """Each step is an element to move to, "pointerDown" or "pointerUp"."""
        self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [
            {"type": step, "button": 0} if isinstance(step, str) else
            {"type": "pointerMove", "origin": step, "x": 0, "y": 0, "duration": 0}
            for step in steps]}])

    def screenshot(self):
        return base64.b64decode(self.call("TakeScreenshot", full=False))


class Chromium(Browser):
    PATHS = {"Navigate": "/url", "ExecuteScript": "/execute/sync",
             "ElementClick": "/element/{id}/click", "PerformActions": "/actions",
             "TakeScreenshot": "/screenshot"}

    def connect(self):
        driver = self.launch("chromedriver", "--port=0", text=True,
                             stdout=subprocess.PIPE)
        port = next(int(match[1]) for line in driver.stdout
                    if (match := re.search(r"successfully on port (\d+)", line)))
        self.http = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self.resources.callback(self.http.close)
        options = {
            "binary": shutil.which("chromium"),
            "args": [*CHROMIUM_FLAGS, f"--user-data-dir={self.folder}"],
        }
        self.session = "/session"
        self.session += "/" + self.request("POST", "", capabilities={"alwaysMatch": {
            "acceptInsecureCerts": True,  # Tests make their own.
            "goog:chromeOptions": options,
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }})["sessionId"]
        self.resources.callback(self.request, "DELETE", "")

    def request(self, method, path, **body):
        self.http.request(method, self.session + path,
                          json.dumps(body) if method == "POST" else None)
        response = self.http.getresponse()
        value = json.load(response)["value"]
        check(path, response.status != 200 and value)
        return value

    def call(self, command, **body):
        return self.request("GET" if command == "TakeScreenshot" else "POST",
                            self.PATHS[command].format(**body), **body)

    def devtools(self, command, **parameters):
        self.request("POST", "/goog/cdp/execute", cmd=command, params=parameters)

    def resize(self, width, height):
        self.devtools("Emulation.setDeviceMetricsOverride", width=width,
                      height=height, deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.devtools("Emulation.setEmulatedMedia", features=[
            {"name": "prefers-color-scheme", "value": scheme}])

    def download_to(self, folder):
        self.devtools("Browser.setDownloadBehavior", behavior="allow",
                      downloadPath=str(folder))

    def errors(self):
        """Exceptions and breaches of policy since the last call."""
        return [entry["message"]
                for entry in self.request("POST", "/se/log", type="browser")
                if entry["source"] != "network"]


class Firefox(Browser):
    def connect(self):
        (self.folder / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in FIREFOX_PREFERENCES.items()))
        self.launch("firefox-esr", "--headless", "--no-remote", "--marionette",
                    "--remote-allow-system-access", "--profile", self.folder,
                    env=os.environ | {"HOME": str(self.folder)},
                    stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        announced = self.folder / "MarionetteActivePort"
        port = support.wait_until(lambda: announced.exists() and announced.read_text(),
                                  "Firefox listens", 120)
        connection = self.resources.enter_context(
            socket.create_connection(("127.0.0.1", int(port)), timeout=120))
        self.stream = self.resources.enter_context(connection.makefile("rwb"))
        self.receive()
        self.call("NewSession", acceptInsecureCerts=True)
        self.resources.callback(self.request, "Marionette:Quit")
        self.call("SetWindowRect", width=1600, height=1200)

    def receive(self):
        """A message is its length, a colon and JSON."""
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def request(self, command, **body):
        message = json.dumps([0, 0, command, body]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        check(command, error)
        return (result or {}).get("value")

    def call(self, command, **body):
        return self.request(f"WebDriver:{command}", **body)

    def in_browser(self, expression, *arguments):
        """Evaluates in Firefox's own window, not in the page."""
        self.request("Marionette:SetContext", value="chrome")
        try:
            return self.evaluate(expression, *arguments)
        finally:
            self.request("Marionette:SetContext", value="content")

    def resize(self, width, height):
        self.in_browser("gBrowser.tabpanels.style.cssText = arguments[0]", "; ".join(
            f"{limit}-width: {width}px; {limit}-height: {height}px"
            for limit in ("min", "max")))

    def prefer(self, scheme):
        self.in_browser("Services.prefs.setIntPref(...arguments)",
                        "layout.css.prefers-color-scheme.content-override",
                        ["dark", "light"].index(scheme))

    def download_to(self, folder):
        folder.mkdir(exist_ok=True)
        self.in_browser("Services.prefs.setStringPref(...arguments)",
                        "browser.download.dir", str(folder))

    def errors(self):
        return self.in_browser("""[Services.console.getMessageArray()
            .filter(entry => entry instanceof Ci.nsIScriptError && !entry.flags &&
                             /^(https?|file):/.test(entry.sourceName))
            .map(entry => entry.message), Services.console.reset()][0]""")


def start():
    """The browser that CTXPROF_TEST_BROWSER names."""
    name = os.environ.get("CTXPROF_TEST_BROWSER", "chromium")
    return {"chromium": Chromium, "firefox": Firefox}[name]()
