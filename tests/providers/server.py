"""The mock server: its routes and its request log."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.providers import bodies
from tests.providers.batches import Job
from tests.providers.messages import MockReply, reply_by_marker

KEYS = {
    "ANTHROPIC_API_KEY": "fictional-anthropic-key",
    "GOOGLE_API_KEY": "fictional-google-key",
    "OPENAI_API_KEY": "fictional-openai-key",
}


class MockProviderServer(ThreadingHTTPServer):
    """`responder` maps a `MockRequest` to a `MockReply`, or to None for a batch request that expires."""

    request_queue_size = 256

    def __init__(self, responder=reply_by_marker):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.responder = responder
        self.requests = []
        self.headers = []
        self.jobs = {}
        self.files = {}
        self.batches_ended = True
        self.can_list = True
        self.max_enqueued_requests = float("inf")
        """The limit on requests in uncollected batches. OpenAI fails a batch over it, and the others respond 429."""
        self.enqueued_counts = {}
        self.on_create = lambda: None
        """Called after a batch is created. It may return an HTTP error status to respond with instead."""
        self.in_flight = self.max_in_flight = 0
        self._lock = threading.Lock()

    @property
    def environment(self):
        """The environment variables that point every SDK at this server, with fictional keys."""
        urls = {"ANTHROPIC_BASE_URL": self.url, "GOOGLE_GEMINI_BASE_URL": self.url, "OPENAI_BASE_URL": f"{self.url}/v1"}
        return KEYS | urls | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

    def format_model_spec(self, name):
        return f"{name}@{self.url}/v1"

    @contextmanager
    def run_in_thread(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()
            self.server_close()

    def handle_live_request(self, protocol, body, model=None):
        request = bodies.parse_request(protocol, json.loads(body), model)
        with self._lock:
            self.requests.append(request)
            self.in_flight += 1
            self.max_in_flight = max(self.max_in_flight, self.in_flight)
        reply = self.responder(request)
        with self._lock:
            self.in_flight -= 1
        return *bodies.RESPONSE_BUILDERS[protocol](request.model, reply), reply.headers

    def create_job(self, protocol, requests, model=None, input_file=None):
        if sum(self.enqueued_counts.values()) + len(requests) > self.max_enqueued_requests:
            if protocol != "openai":
                return bodies.RESPONSE_BUILDERS[protocol](model, MockReply("The queue is full.", status=429))
            job = Job(f"job{len(self.jobs)}", protocol, model, list(requests), {}, input_file, "token_limit_exceeded")
            self.jobs[job.id] = job
            return 200, job.build_status(self.url, False)
        replies = {}
        for name, body in requests.items():
            self.requests.append(request := bodies.parse_request(protocol, body, model, batched=True))
            if reply := self.responder(request):
                replies[name] = bodies.RESPONSE_BUILDERS[protocol](request.model, reply)
        with self._lock:
            job = Job(f"job{len(self.jobs)}", protocol, model, list(requests), replies, input_file)
            self.jobs[job.id] = job
            self.enqueued_counts[job.id] = len(requests)
        status = self.on_create()
        return (
            (status, {"error": {"code": status, "message": "Lost."}})
            if status
            else (200, job.build_status(self.url, False))
        )

    def store_upload(self, body):
        """Store the JSON lines of `body`, which may be multipart, and return the file name."""
        with self._lock:
            name = f"input{len(self.files)}"
            self.files[name] = [json.loads(line) for line in body.splitlines() if line.startswith(b"{")]
        return name

    def list_jobs(self, protocol, field):
        statuses = [
            job.build_status(self.url, False) for job in reversed(self.jobs.values()) if job.protocol == protocol
        ]
        return (200, {field: statuses, "has_more": False}) if self.can_list else (403, {"error": {"message": "No."}})

    def get_job_status(self, job):
        if self.batches_ended:
            self.enqueued_counts.pop(job, None)
        return (
            (200, self.jobs[job].build_status(self.url, self.batches_ended))
            if job in self.jobs
            else (404, {"error": {}})
        )


def _create_anthropic_batch(server, body):
    return server.create_job("anthropic", {item["custom_id"]: item["params"] for item in json.loads(body)["requests"]})


def _create_openai_batch(server, body):
    file = json.loads(body)["input_file_id"]
    return server.create_job(
        "openai", {line["custom_id"]: line["body"] for line in server.files[file]}, input_file=file
    )


def _create_google_batch(server, body, model):
    file = json.loads(body)["batch"]["inputConfig"]["fileName"].removeprefix("files/")
    return server.create_job("google", {line["key"]: line["request"] for line in server.files[file]}, model)


_ROUTES = {
    "POST /v1/chat/completions": lambda server, body: server.handle_live_request("chat", body),
    "POST /v1/messages": lambda server, body: server.handle_live_request("anthropic", body),
    "POST /v1/responses": lambda server, body: server.handle_live_request("openai", body),
    "POST /v1beta/models/(.+):generateContent": lambda server, body, model: server.handle_live_request(
        "google", body, model
    ),
    "POST /v1/messages/batches": _create_anthropic_batch,
    "POST /v1/batches": _create_openai_batch,
    "POST /v1beta/models/(.+):batchGenerateContent": _create_google_batch,
    "GET /v1/messages/batches": lambda server, _: server.list_jobs("anthropic", "data"),
    "GET /v1/batches": lambda server, _: server.list_jobs("openai", "data"),
    "GET /v1beta/batches": lambda server, _: server.list_jobs("google", "operations"),
    r"GET /v1(?:beta|/messages)?/batches/(\w+)": lambda server, _, job: server.get_job_status(job),
    r"GET /v1/messages/batches/(\w+)/results": lambda server, _, job: (200, server.jobs[job].encode_results()),
    r"GET /v1beta/files/(\w+):download": lambda server, _, job: (200, server.jobs[job].encode_results()),
    r"GET /v1/files/(\w+)-(\w+)/content": lambda server, _, job, kind: (
        200,
        server.jobs[job].encode_results(kind == "errors"),
    ),
    r"GET /v1/files/(\w+)/content": lambda server, _, file: (
        200,
        "\n".join(json.dumps(line, ensure_ascii=False) for line in server.files[file]).encode(),
    ),
    "POST /v1/files": lambda server, body: (200, {"id": server.store_upload(body), "object": "file"}),
    "POST /upload/v1beta/files": lambda server, _: (200, {}, {"X-Goog-Upload-URL": f"{server.url}/uploading"}),
    "POST /uploading": lambda server, body: (
        200,
        {"file": {"name": f"files/{server.store_upload(body)}"}},
        {"X-Goog-Upload-Status": "final"},
    ),
    "DELETE .*": lambda server, _: (200, {}),
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        with suppress(ConnectionError):  # Tests kill their clients.
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def route_request(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) < length:
            raise ConnectionResetError
        self.server.headers.append(f"{self.path}\n{self.headers}")
        for pattern, route in _ROUTES.items():
            if match := re.fullmatch(pattern, f"{self.command} {self.path.partition('?')[0]}"):
                return self.write_response(*route(self.server, body, *match.groups()))
        return self.write_response(404, {"error": {"message": f"There is no {self.path}."}})

    do_GET = do_POST = do_DELETE = route_request

    def write_response(self, status, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **(headers or {}),
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
