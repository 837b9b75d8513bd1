"""Drives headless Firefox through its Marionette protocol, on loopback."""
import base64
import json
import os
import socket
import subprocess
import time

from support import need
from support.browser import PATIENCE_S, Browser

# With no DNS and no connection beyond this machine, Firefox cannot reach its makers' services.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False, "services.settings.server": "data:,#",
               "browser.shell.checkDefaultBrowser": False, "browser.newtabpage.enabled": False,
               "dom.ipc.processPrelaunch.enabled": False, "dom.w3c_touch_events.enabled": 1,
               "widget.gtk.overlay-scrollbars.enabled": True, "ui.useOverlayScrollbars": 1}
KEYS = dict(Tab="\ue004", Enter="\ue006", Shift="\ue008", Escape="\ue00c", PageUp="\ue00e", PageDown="\ue00f",
            End="\ue010", Home="\ue011", ArrowLeft="\ue012", ArrowUp="\ue013", ArrowRight="\ue014", ArrowDown="\ue015")

PREPARE_TAB = """
    const [width, height, scheme, scripts] = arguments, tab = gBrowser.selectedBrowser;
    Services.prefs.setBoolPref("javascript.enabled", scripts);
    Services.prefs.setIntPref("layout.css.prefers-color-scheme.content-override", scheme === "dark" ? 0 : 1);
    for (const bound of ["min", "max"]) {
        tab.style.setProperty(`${bound}-width`, `${width}px`);
        tab.style.setProperty(`${bound}-height`, `${height}px`);
    }"""
TAKE_ERRORS = """
    const errors = Services.console.getMessageArray().filter(message => message instanceof Ci.nsIScriptError
        && message.sourceName.includes("page.html") && !(message.flags & (message.warningFlag | message.infoFlag)));
    Services.console.reset();
    return errors.map(String);"""


class Firefox(Browser):
    def __init__(self, profile):
        (profile / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            [need("firefox-esr"), "--headless", "--marionette", "--remote-allow-system-access", "--no-remote",
             "--profile", profile], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(profile), "MOZ_HEADLESS_WIDTH": "1600", "MOZ_HEADLESS_HEIGHT": "1400"})
        port, deadline = profile / "MarionetteActivePort", time.monotonic() + PATIENCE_S
        while not (port.exists() and port.read_text()):
            assert self.process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
            time.sleep(0.05)
        self.stream = socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE_S).makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession", timeouts=dict(script=PATIENCE_S * 1000))
        self.call("WebDriver:SetWindowRect", width=1600, height=1400)

    def close(self):
        self.process.terminate()
        self.process.wait(PATIENCE_S)
        self.stream.close()

    def receive(self):
        length = b""
        while (digit := self.stream.read(1)) != b":":
            assert digit, "Firefox has exited"
            length += digit
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def in_browser_window(self, script, *arguments):
        self.call("Marionette:SetContext", value="chrome")
        result = self.call("WebDriver:ExecuteScript", script=script, args=arguments)
        self.call("Marionette:SetContext", value="content")
        return result

    def load(self, url, width, height, scheme, media, scripts):
        self.call("WebDriver:Navigate", url="about:blank")
        self.in_browser_window(PREPARE_TAB, width, height, scheme, scripts)
        self.call("WebDriver:Navigate", url=url)
        self.in_browser_window("gBrowser.selectedBrowser.browsingContext.mediumOverride = arguments[0]", media)

    def reload(self):
        self.call("WebDriver:Refresh")

    def evaluate(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])

    def point_with(self, kind, steps):
        actions = []
        for step, point in steps:
            if step == "move" or (kind, step) == ("touch", "down"):
                actions.append(dict(type="pointerMove", duration=0, **point))
            if step != "move":
                actions.append(dict(type=f"pointer{step.title()}", button=0))
        self.call("WebDriver:PerformActions",
                  actions=[dict(type="pointer", id=kind, parameters=dict(pointerType=kind), actions=actions)])

    def mouse(self, steps):
        self.point_with("mouse", steps)

    def touch(self, steps):
        self.point_with("touch", steps)
        self.settle()

    def press(self, *keys):
        actions = []
        for stroke in keys:
            held = ["Shift", stroke.removeprefix("Shift+")] if stroke.startswith("Shift+") else [stroke]
            actions += [dict(type="keyDown", value=KEYS.get(key, key)) for key in held]
            actions += [dict(type="keyUp", value=KEYS.get(key, key)) for key in reversed(held)]
        self.call("WebDriver:PerformActions", actions=[dict(type="key", id="keyboard", actions=actions)])

    def screenshot(self):
        return base64.b64decode(self.call("WebDriver:TakeScreenshot", full=False))

    def pdf(self):
        return base64.b64decode(self.call("WebDriver:Print"))

    def complaints(self):
        """The page's errors, among them a refusal by its own policy to fetch something."""
        return self.in_browser_window(TAKE_ERRORS)
