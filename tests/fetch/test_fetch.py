"""`sidestep fetch` against a loopback server with the providers' reply formats. Companies and people are fictional."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

earningscall = pytest.importorskip("earningscall")

import sidestep
from sidestep.fetch import alpha_vantage, download, earnings_call
from sidestep.fetch.provider import Period

API_KEY = "FICTIONAL+KEY/42"
TURNS = [
    ("Operator", "Operator", "Welcome to the earnings call. I will now turn the call over to Cleo Hart."),
    ("Cleo Hart", "CEO", "Thank you. Revenue grew four percent. We will now take your questions."),
    ("Operator", "Operator", "Our first question comes from Ines Marlowe with Larch Securities."),
    ("Ines Marlowe", "Analyst", "What gross margin do you expect next year?"),
    ("Finn Adair", "CFO", "We don’t guide on margins."),
    ("Operator", "Operator", "Our next question comes from Otto Vance with Birch Bank."),
    ("Otto Vance", "Analyst", "How many stores did you open in the quarter?"),
    ("Cleo Hart", "CEO", "We opened twelve stores."),
]


class ProviderHandler(BaseHTTPRequestHandler):
    """Serves `server.periods`. After `server.quota` transcript requests, it sends `server.error_reply` instead."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        status, body = self.build_reply(url.path, query) if query["apikey"] == API_KEY else (401, "")
        self.send_response(status)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def build_reply(self, path, query):
        if path == "/symbols-v2.txt":
            return 200, "1\tQLMT\tQuillmont Foods Inc.\t-1\t-1"
        periods = self.server.periods.get(query["symbol"], [])
        if path == "/events":
            events = [self.build_event(period) for period in periods]
            return 200, {"events": [{"year": 2999, "quarter": 1, "conference_date": "2999-01-01T09:00:00Z"}, *events]}
        period = query["quarter"] if path == "/query" else f"{query['year']}Q{query['quarter']}"
        self.server.requested.append(f"{query['symbol']}-{period}")
        if len(self.server.requested) > self.server.quota:
            return self.server.error_reply
        if path == "/query":
            turns = [
                {"speaker": name, "title": title, "content": text, "sentiment": "0.1"} for name, title, text in TURNS
            ]
            return 200, {"symbol": query["symbol"], "quarter": period, "transcript": turns * (period in periods)}
        assert query["level"] == "2"
        names = list(dict.fromkeys(name for name, _, _ in TURNS))
        speakers = [
            {"speaker": {"id": f"spk{names.index(name):02}", "name": name, "title": title}, "text": text}
            for name, title, text in TURNS
        ]
        return (200, {"event": self.build_event(period), "speakers": speakers}) if period in periods else (404, "")

    def build_event(self, period):
        year, quarter = Period.parse(period)
        return {
            "year": year,
            "quarter": quarter,
            "conference_date": f"{year - 1}-{quarter * 3:02}-20T21:00:00.000-05:00",
        }

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Direct both providers to a loopback server, in a year whose last calendar quarter is 2025Q2."""
    with ThreadingHTTPServer(("127.0.0.1", 0), ProviderHandler) as server:
        server.periods = {"QLMT": ["2025Q1", "2025Q2", "2025Q3", "2025Q4", "2026Q1"], "BRNW": ["2024Q3", "2025Q1"]}
        server.requested, server.quota = [], 100
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(alpha_vantage, "API_URL", f"{url}/query")
        monkeypatch.setattr(alpha_vantage, "REQUEST_INTERVAL_SECONDS", 0)
        monkeypatch.setattr(earningscall.api, "API_BASE", url)
        # The package would download this list from its website, and not from `API_BASE`.
        monkeypatch.setattr(earningscall.exchanges, "get_exchanges_json", dict)
        monkeypatch.setattr(download, "get_last_calendar_quarter", lambda: Period(2025, 2))
        earningscall.symbols.clear_symbols()
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setenv("ALPHAVANTAGE_API_KEY", API_KEY)
        monkeypatch.setenv("EARNINGSCALL_API_KEY", API_KEY)
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def list_saved_calls(tmp_path):
    return sorted(path.stem for path in (tmp_path / "calls").iterdir())


@pytest.mark.parametrize(
    ("provider", "company", "date"),
    [("alphavantage", None, None), ("earningscall", "Quillmont Foods Inc.", "2025-03-20")],
)
def test_saved_calls_are_read_with_their_metadata_speakers_and_roles(server, cli, tmp_path, provider, company, date):
    assert cli("fetch", "qlmt", "--quarters", 2, "--provider", provider, "-o", "calls").code == 0
    assert list_saved_calls(tmp_path) == ["QLMT-2025Q4", "QLMT-2026Q1"]
    pairs = list(sidestep.extract(tmp_path / "calls" / "QLMT-2026Q1.json"))
    assert {(pair.ticker, pair.company, pair.date, pair.year, pair.quarter) for pair in pairs} == {
        ("QLMT", company, date, 2026, 1)
    }
    assert [(pair.analyst, pair.respondents, pair.answer) for pair in pairs] == [
        ("Ines Marlowe", "Finn Adair", "We don’t guide on margins."),
        ("Otto Vance", "Cleo Hart", "We opened twelve stores."),
    ]
    assert API_KEY not in (tmp_path / "calls" / "QLMT-2026Q1.json").read_text()


def test_a_missing_quarter_is_reported_and_an_unknown_ticker_does_not_stop_the_rest(server, cli, tmp_path):
    result = cli("fetch", "NONE", "BRNW", "--quarters", 3)
    assert list_saved_calls(tmp_path) == ["BRNW-2024Q3", "BRNW-2025Q1"]
    assert result.code == 1 and "no transcript for BRNW 2024Q4" in result.err and "error: NONE: " in result.err
    assert len(server.requested) == len(set(server.requested))


@pytest.mark.parametrize(
    ("provider", "error_reply"),
    [
        ("alphavantage", (200, {"Information": f"The key {API_KEY} has used its daily requests."})),
        ("alphavantage", (200, {"Note": f"The key {API_KEY.lower()} has used its daily requests."})),
        ("earningscall", (429, {"message": f"The key {API_KEY} has used its daily requests."})),
    ],
)
def test_a_rate_limit_stops_the_run_and_a_rerun_resumes_it(server, cli, tmp_path, provider, error_reply):
    server.quota, server.error_reply = 2, error_reply
    arguments = ("--until", "2025Q4", "--provider", provider)
    result = cli("fetch", "QLMT", "BRNW", *arguments)
    assert result.code == 1 and "The key [key] has used its daily requests." in result.err
    assert list_saved_calls(tmp_path) == ["QLMT-2025Q3", "QLMT-2025Q4"] and len(server.requested) == 3

    server.requested.clear()
    assert "2 downloaded and 2 already in calls" in cli("fetch", "QLMT", *arguments).err
    assert server.requested == ["QLMT-2025Q2", "QLMT-2025Q1"]


def test_tickers_without_files_are_requested_first(server, cli):
    cli("fetch", "QLMT")
    server.requested.clear()
    assert cli("fetch", "QLMT", "BRNW").code == 0
    assert server.requested[0].startswith("BRNW")


@pytest.mark.parametrize(
    ("provider", "error_reply", "expected"),
    [
        ("alphavantage", (200, {"Error Message": "Invalid symbol."}), "Invalid symbol."),
        ("alphavantage", (200, "<html>Maintenance</html>"), "not JSON"),
        ("alphavantage", (200, {"transcript": "none"}), "unexpected format"),
        ("alphavantage", (503, "apikey=FICTIONAL%2BKEY%2F42"), "HTTP 503"),
        (
            "alphavantage",
            (200, {"symbol": "BRNW", "quarter": "2025Q4", "transcript": [{"speaker": "A", "content": "B"}]}),
            "expected QLMT 2025Q4, got BRNW",
        ),
        ("earningscall", (200, {"error": "Try later."}), "Try later."),
        ("earningscall", (200, {"text": "One string."}), "no speakers"),
        ("earningscall", (403, {"message": "Not in your plan."}), "Not in your plan."),
        ("earningscall", (401, ""), "key is invalid"),
    ],
)
def test_an_error_reply_is_never_saved(server, cli, tmp_path, provider, error_reply, expected):
    server.quota, server.error_reply = 0, error_reply
    result = cli("fetch", "QLMT", "--until", "2025Q4", "--provider", provider)
    assert result.code == 1 and expected in result.err and "FICTIONAL" not in result.out + result.err
    assert list_saved_calls(tmp_path) == []


def test_a_connection_error_omits_the_url_with_the_key(server, cli, monkeypatch):
    monkeypatch.setattr(ProviderHandler, "do_GET", lambda _: None)
    result = cli("fetch", "QLMT")
    assert result.code == 1 and "ConnectionError" in result.err and "FICTIONAL" not in result.err


def test_an_unresponsive_provider_times_out(server, cli, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(ProviderHandler, "do_GET", lambda _: released.wait(30))
    monkeypatch.setattr(earnings_call, "TIMEOUT_SECONDS", 0.3)
    result = cli("fetch", "QLMT", "--provider", "earningscall")
    released.set()
    assert result.code == 1 and "no reply within" in result.err


def test_invalid_arguments_and_a_missing_key_are_usage_errors(server, cli, monkeypatch):
    assert cli("fetch", "../QLMT").code == cli("fetch", "QLMT", "--until", "2025").code == 2
    monkeypatch.delenv("EARNINGSCALL_API_KEY")
    result = cli("fetch", "QLMT", "--provider", "earningscall")
    assert result.code == 2 and "EARNINGSCALL_API_KEY" in result.err and not server.requested


def test_a_ticker_given_as_an_input_suggests_fetch(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "`sidestep fetch QLMT`" in cli("score", "QLMT").err
