"""Drives headless Chromium through the DevTools protocol, over a pair of pipes."""
import base64
import json
import os
import select
import subprocess

from support import need
from support.browser import PATIENCE_S, Browser

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe",
         "--host-resolver-rules=MAP * ~NOTFOUND"]
KEY_CODES = dict(Tab=9, Enter=13, Escape=27, PageUp=33, PageDown=34, End=35, Home=36, ArrowLeft=37, ArrowUp=38,
                 ArrowRight=39, ArrowDown=40)
SHIFT = 8


class Chromium(Browser):
    """`events` holds what the browser has announced since complaints() was last called."""

    def __init__(self, profile):
        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        # Chromium reads commands from descriptor 3 and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", need("chromium"), *flags,
             f"--user-data-dir={profile}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        self.unread, self.calls, self.events, self.session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.call(f"{domain}.enable")

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.communicate(timeout=PATIENCE_S)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has exited"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        command = json.dumps(dict(id=self.calls, method=method, params=params, **self.session)).encode() + b"\0"
        while command:
            command = command[self.process.stdin.write(command):]
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "result" in message, message
        return message["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def call_and_load(self, method, **params):
        loads = len(self.heard("Page.loadEventFired"))
        self.call(method, **params)
        while len(self.heard("Page.loadEventFired")) == loads:
            self.receive()

    def load(self, url, width, height, scheme, media, scripts):
        self.call_and_load("Page.navigate", url="about:blank")
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", media=media, features=[dict(name="prefers-color-scheme", value=scheme)])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.call_and_load("Page.navigate", url=url)

    def reload(self):
        self.call_and_load("Page.reload")

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def mouse(self, steps):
        clicks, button = 0, "none"
        for kind, point in steps:
            clicks += kind == "down"
            button = "left" if kind == "down" else button
            self.call("Input.dispatchMouseEvent", **point, button=button, clickCount=clicks,
                      type=dict(move="mouseMoved", down="mousePressed", up="mouseReleased")[kind])

    def touch(self, steps):
        for kind, point in steps:
            self.call("Input.dispatchTouchEvent", touchPoints=[point] * (kind != "up"),
                      type=dict(move="touchMove", down="touchStart", up="touchEnd")[kind])
        self.settle()

    def press(self, *keys):
        for stroke in keys:
            key = stroke.removeprefix("Shift+")
            fields = dict(key=key, windowsVirtualKeyCode=KEY_CODES.get(key, 0), modifiers=SHIFT * (key != stroke))
            self.call("Input.dispatchKeyEvent", type="keyDown", **fields,
                      text="\r" if key == "Enter" else key * (len(key) == 1))
            self.call("Input.dispatchKeyEvent", type="keyUp", **fields)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def complaints(self):
        """Exceptions, console errors such as a refusal by the page's own policy, dialogs and fetches."""
        self.evaluate("0")
        fetched = [event["request"]["url"] for event in self.heard("Network.requestWillBeSent")]
        found = (self.heard("Runtime.exceptionThrown") + self.heard("Log.entryAdded")
                 + self.heard("Page.javascriptDialogOpening")
                 + [url for url in fetched if not url.endswith("/page.html") and url != "data:,"])
        self.events = []
        return found
