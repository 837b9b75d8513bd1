"""Drives headless Chromium through the DevTools protocol, over a pair of pipes."""
import base64
import json
import os
import select
import subprocess

from support import need

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe"]
PATIENCE_S = 120


class Browser:
    """One tab. `events` holds what the browser has announced since the page was opened."""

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
        self.process.stdin.write(json.dumps(dict(id=self.calls, method=method, params=params, **self.session))
                                 .encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "result" in message, message
        return message["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, width=1280, height=1000, scheme="light", media="", scripts=True):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", media=media, features=[dict(name="prefers-color-scheme", value=scheme)])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.events = []
        self.call("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression):
        """The value of `expression` for each element `e` that matches and is displayed."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             f".filter(e => e.checkVisibility()).map(e => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.innerText")

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def point(self, selector, across=0.5, up=0.5):
        """Scrolls to the first such element, and returns a place within it."""
        self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].find(e => e.checkVisibility())"
                      ".scrollIntoView({block: 'center'});"
                      "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        box = self.boxes(selector)[0]
        return dict(x=box["left"] + across * box["width"], y=box["bottom"] - up * box["height"])

    def mouse(self, kind, point, **params):
        self.call("Input.dispatchMouseEvent", type=kind, **point, **params)

    def hover(self, point):
        self.mouse("mouseMoved", point)

    def drag(self, start, end, clicks=1):
        self.hover(start)
        self.mouse("mousePressed", start, button="left", clickCount=clicks)
        self.mouse("mouseMoved", end, button="left")
        self.mouse("mouseReleased", end, button="left", clickCount=clicks)

    def click(self, point, clicks=1):
        self.drag(point, point, clicks)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def complaints(self):
        """Exceptions, console errors such as a refusal by the page's own policy, and dialogs."""
        return (self.heard("Runtime.exceptionThrown") + self.heard("Log.entryAdded")
                + self.heard("Page.javascriptDialogOpening"))
