"""A stand-in for the billing and contact services that support-triage and nightly-enrichment call.

python workflows/stand_in.py
"""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 4399
API_KEY = "example-api-key"
CONTACTS = [{"id": number, "account": "north" if number <= 6 else "south"} for number in range(1, 10)]
PROFILES = {f"/profiles/{number}": {"employees": number * 10} for number in range(1, 9)}


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._reply(CONTACTS if self.path == "/contacts" else PROFILES.get(self.path))

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        refund = {**asked, "id": self.headers["Idempotency-Key"]}
        self._reply(refund if self.path == "/refunds" else None)

    def _reply(self, found: object) -> None:
        status, body = (404, {"error": "Not found."}) if found is None else (200, found)
        if self.headers["Authorization"] != f"Bearer {API_KEY}":
            status, body = 401, {"error": "Wrong key."}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", PORT), StandIn).serve_forever()
