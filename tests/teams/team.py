"""A service in this process with named owners, and a webhook receiver on loopback."""

import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

from casemill.service.callers import Caller
from casemill.service.jobs import Service
from casemill.settings import Settings
from db.database import Database
from tests.support.requests import request_for

SECRET = "whsec_" + b64encode(b"only for casemill's tests").decode()
WEBHOOKS = {"CASEMILL_WEBHOOK_HOSTS": "127.0.0.1", "CASEMILL_WEBHOOK_SECRET": SECRET}
ONE_CASE = b"2 2 .. .."
#: A file with no cases, whose job ends as it is stored.
NO_CASES = b"0"


class Team:
    def __init__(self, database_url):
        self.settings = Settings.from_env({"CASEMILL_DATABASE_URL": database_url, **WEBHOOKS})
        self.service = Service(self.settings)
        self.database = Database(database_url)

    def member(self, name):
        return self.service.acting_for(Caller(name, admin=False))

    def submit(self, text=ONE_CASE, owner=None, **options):
        service = self.member(owner) if owner else self.service
        return service.submit(request_for("runaway-robot", text, **options))["id"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.service.close()
        self.database.close()


class Receiver:
    """`answer(message)` gives the status, and may add headers. Signatures are verified first."""

    def __init__(self, answer=lambda message: 204):
        self.calls = []
        self.accepted = []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                message = Webhook(SECRET).verify(body, dict(self.headers))
                receiver.calls.append((self.headers, body))
                reply = answer(message)
                status, headers = reply if isinstance(reply, tuple) else (reply, {})
                if status < 300:
                    receiver.accepted.append(message)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
