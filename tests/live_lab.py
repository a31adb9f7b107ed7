"""Starting `heap-lab --serve`, and talking to that server alone."""

import contextlib
import http.client
import json
import re

from support import BUILD, HANG_SECONDS, started

LAB = BUILD / "demos/heap-lab"


class Server:
    def __init__(self, process):
        self.process = process
        self.address = next((line for line in process.stdout if "://" in line), "").strip()
        found = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\?token=([0-9a-f]{32})", self.address)
        assert found, self.address or process.stderr.read()
        self.port, self.token = int(found[1]), found[2]

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, HANG_SECONDS))

    def request(self, method, path, body=None, headers={}):
        """TOKEN in the path stands for the right one. The result has `status` and `text`."""
        with self.connect() as connection:
            connection.request(method, path.replace("TOKEN", self.token), body, headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def send(self, command):
        response = self.request("POST", "/command?token=TOKEN", command)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def history(self):
        return [command["text"] for command in self.send("")["commands"]]


@contextlib.contextmanager
def served(*arguments, **keywords):
    with started([LAB, "--serve", *arguments], **keywords) as process:
        yield Server(process)
