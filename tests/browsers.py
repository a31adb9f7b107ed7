"""Headless Chromium and Firefox behind one interface. Neither can reach anything but loopback."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.remote.command import Command

from marionette import Marionette
from support import HANG_SECONDS, started

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --disable-dev-shm-usage
    --remote-debugging-pipe --window-size=1200,900""".split()

FIREFOX_PREFERENCES = {
    "marionette.port": 0,  # any free one, which it writes into the profile
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    # The rest only saves time.
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "general.smoothScroll": False,
}


@contextlib.contextmanager
def refusing_proxy():
    """A port that is ours and takes no connection. Browsers use no proxy for loopback."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield unheard.getsockname()[1]


class Chromium(webdriver.Chrome):
    def set_viewport(self, width, height):
        self.viewport = (width, height)
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def take_errors(self):
        return [entry["message"] for entry in self.get_log("browser")]


class Firefox(webdriver.Remote):
    def in_own_window(self, script, *arguments):
        self.execute(Command.SWITCH_TO_CONTEXT, {"value": "chrome"})
        try:
            return self.execute_script(script, *arguments)
        finally:
            self.execute(Command.SWITCH_TO_CONTEXT, {"value": "content"})

    def set_viewport(self, width, height):
        """The window cannot be as narrow as a phone, but the page's box inside it can."""
        self.viewport = (width, height)
        script = """const [width, height] = [...arguments].map(size => `${size}px`);
            Object.assign(gBrowser.selectedBrowser.style, {width, height, minHeight: height});"""
        self.in_own_window(script, width, height)
        script = """const [width, height, done] = arguments;
            (function check() {
                innerWidth === width && innerHeight === height ? done() : setTimeout(check, 10);
            })();"""
        self.execute_async_script(script, width, height)

    def take_errors(self):
        script = """const messages = Services.console.getMessageArray();
            Services.console.reset();
            return messages
                .filter(each => each instanceof Ci.nsIScriptError && !each.flags)
                .filter(each => /^(file|http):/.test(each.sourceName))
                .map(each => each.message);"""
        return self.in_own_window(script)


@contextlib.contextmanager
def chromium(profile):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    with refusing_proxy() as port:
        for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.add_argument(f"--user-data-dir={profile}")
        options.add_argument(f"--proxy-server=127.0.0.1:{port}")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        with Chromium(options=options, service=Service(shutil.which("chromedriver"))) as driver:
            yield driver


def marionette_port(process, profile):
    path, deadline = profile / "MarionetteActivePort", time.monotonic() + HANG_SECONDS
    while not (path.exists() and path.read_text()):
        assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.05)
    return int(path.read_text())


@contextlib.contextmanager
def firefox(profile):
    command = [shutil.which("firefox-esr") or "firefox", "--headless", "--no-remote"]
    command += ["--marionette", "--profile", profile]
    settings = {
        "HOME": profile,
        "MOZ_HEADLESS_WIDTH": 1400,
        "MOZ_HEADLESS_HEIGHT": 1200,
        "MOZ_REMOTE_ALLOW_SYSTEM_ACCESS": 1,  # for in_own_window
    }
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with refusing_proxy() as port:
        ports = {"network.proxy.http_port": port, "network.proxy.ssl_port": port}
        (profile / "user.js").write_text(
            "".join(
                f'user_pref("{name}", {json.dumps(value)});\n'
                for name, value in {**FIREFOX_PREFERENCES, **ports}.items()
            )
        )
        with started(command, settings, **silent) as process:
            executor = Marionette(marionette_port(process, profile))
            with Firefox(executor, options=webdriver.FirefoxOptions()) as driver:
                driver._is_remote = False  # or typed text that names a file would be uploaded
                yield driver
