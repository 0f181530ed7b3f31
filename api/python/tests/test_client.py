import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import urllib3
from conftest import TOKEN

from corvid import Client, CorvidError


@pytest.fixture
def shop(client: Client) -> Client:
    events = pd.DataFrame(
        {
            "user_id": [1, 1, 2, 2, 3],
            "item_id": [1, 2, 2, 3, 4],
            "type": ["view", "buy", "view", "buy", "view"],
            "time": pd.date_range("2026-01-05", periods=5, freq="min"),
        }
    )
    assert client.send(events, batch_size=2).stored == 5
    items = pd.DataFrame({"item": ["item:1", "item:3", "item:4"], "in_stock": [True, True, False], "size": [[41, 42], np.nan, 42.0]})
    client.set_attributes(items, node="item")
    return client


def test_questions_take_types_filters_and_blocks(shop: Client) -> None:
    listed = shop.predict("user:1", type="buy", links="new", where={"in_stock": True})
    assert set(listed.dst) == {"item:1", "item:3"}
    assert list(listed["rank"]) == [1, 2]
    assert listed.share.sum() == pytest.approx(1)
    assert listed.time[0] > pd.Timestamp("2026-01-05 00:04", tz="UTC")

    assert set(shop.predict("user:2", where={"size": 42}).dst) == {"item:1", "item:4"}
    shop.block("item:4", "user:2")
    assert list(shop.predict("user:2", where="size=42").dst) == ["item:1"]
    shop.unblock("item:4", "user:2")
    assert list(shop.predict("user:2", where="size=42", exclude="item:1").dst) == ["item:4"]

    assert set(shop.predict_visitor(["item:1", "item:2"], links="new").dst) == {"item:3", "item:4"}
    assert list(shop.predict_all(k=1).node) == ["user:1", "user:2", "user:3"]
    assert list(shop.predict("user:1", among=[]).columns) == list(listed.columns)
    assert "history" in shop.predict("user:1", explain=True).explanation[0]


def test_many_nodes_and_pairs_go_in_batches(shop: Client) -> None:
    nodes = [f"user:{n}" for n in range(100, 1101)]
    listed = shop.predict(pd.Series(nodes), among=iter(["item:3"]))
    assert list(listed.node) == nodes

    pairs = pd.DataFrame({"src": "user:1", "dst": ["item:4"] * 10_000 + ["item:2"]}, index=range(5, 10_006))
    scored = shop.score(pairs, at=pd.Timestamp("2026-01-06"))
    assert scored.score.idxmax() == 10_005


def test_ids_and_times_arrive_as_they_are(client: Client) -> None:
    big = 2**53 + 1
    when = pd.Timestamp("2026-01-05 10:00:00.123456", tz="Asia/Tokyo")
    events = pd.DataFrame({"src": [big, big + 1, big], "dst": ["a&b=c\n", None, "é"], "weight": 0.5, "time": when})
    with pytest.warns(UserWarning, match="1 of 3 records were rejected"):
        sent = client.send(events, batch_size=1)
    assert list(sent.rejected.row) == [1]
    client.wait()
    edges = client.edges("raw")
    assert set(edges.src) == {str(big)}
    assert list(client.edges("raw", node="a&b=c\n")["first"]) == [when]

    assert client.feedback("drop", src=big, dst="é")["changed"] == 1
    assert list(client.edges("dropped").dst) == ["é"]
    client.erase(big)
    assert client.edges("raw").empty


# The list is empty, with a warning, until the first survey has ended.
@pytest.mark.filterwarnings("ignore:the node has no vector")
def test_similar_nodes_take_filters(shop: Client) -> None:
    deadline = time.monotonic() + 60
    while len(shop.similar("item:2", where=["in_stock!=false"])) != 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert set(shop.similar("item:2", where=["in_stock!=false"]).node) == {"item:1", "item:3"}


def test_a_script_is_raised_and_dropped(client: Client) -> None:
    assert client.alerts().empty
    rng = np.random.default_rng(1)
    senders = rng.integers(100, size=2000)
    people = pd.DataFrame({"src": senders, "dst": senders // 10 * 10 + rng.integers(10, size=2000), "time": rng.uniform(0, 60_000, 2000)})
    script = pd.DataFrame({"src": "script", "dst": rng.integers(100, size=200), "time": 40_000 + 60 * np.arange(200)})
    events = pd.concat([people, script]).sort_values("time")
    client.send(events.assign(time=pd.Timestamp("2026-01-05") + pd.to_timedelta(events.time, unit="s")))
    client.wait()
    assert client.alerts().node[0] == "script"
    rule = client.feedback("drop", node="script")
    assert client.edges(node="script").empty

    assert list(client.rules().node) == ["script"]
    assert client.undo(rule["id"])["changed"] > 0
    assert client.rules().empty
    assert not client.edges(node="script").empty


def test_one_dict_is_one_record(client: Client) -> None:
    assert client.send({"src": "a", "dst": "b"}).stored == 1
    assert list(client.score({"src": "a", "dst": "b"}).dst) == ["b"]


def test_mistakes_are_named(shop: Client, url: str) -> None:
    with pytest.warns(UserWarning, match="did you mean item:4"):
        shop.predict(4)
    with pytest.warns(UserWarning, match="did you mean item:4"):
        shop.score([{"src": "user:1", "dst": 4}])
    with pytest.raises(ValueError, match="need the columns 'src' and 'dst'"):
        shop.score([{"user_id": 1, "item_id": 4}])
    with pytest.raises(CorvidError, match='where "shoes" is not a condition') as refusal:
        shop.predict("user:1", where="shoes")
    assert refusal.value.status == 422
    with pytest.raises(CorvidError, match="body.k"):
        shop.predict("user:1", k=0)
    with pytest.raises(CorvidError, match="token is missing or wrong"):
        Client(url, "wrong").status()
    with pytest.raises(ValueError, match="no column 'node'"):
        shop.set_attributes([{"id": 1}])


def test_a_model_is_saved_tried_promoted_and_rolled_back(shop: Client, tmp_path: Path) -> None:
    path = tmp_path / "links.model"
    shop.save_model(path)
    candidate = shop.try_model(path)["candidate"]["id"]
    assert shop.promote_model()["id"] == candidate
    assert set(shop.predict("user:1").model) == {candidate}
    assert shop.roll_back_model()["id"] == "learned"
    assert shop.put_model(path)["id"] == candidate
    shop.try_model(path)
    assert "candidate" not in shop.discard_model()


@contextmanager
def refusing(url: str, statuses: list[int], *, retry_after: bool = True) -> Iterator[str]:
    """Stands before a server, and answers with each of some statuses before it passes requests on."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if statuses:
                status, data = statuses.pop(0), b'{"detail":"busy"}'
            else:
                answer = urllib3.request("POST", url + self.path, body=body, headers={"Authorization": self.headers["Authorization"]})
                status, data = answer.status, answer.data
            self.send_response(status)
            if retry_after:
                self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(data)

    with HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{proxy.server_port}"
        finally:
            proxy.shutdown()


def test_refusals_are_retried_and_other_failures_are_not(client: Client, url: str) -> None:
    event = [{"src": "a", "dst": "b"}]
    with refusing(url, [429, 503, 429]) as proxy:
        assert Client(proxy, TOKEN).send(event).stored == 1
    with refusing(url, [503, 503]) as proxy, pytest.raises(CorvidError, match="503: busy"):
        Client(proxy, TOKEN, retries=1).send(event)
    with refusing(url, [507]) as proxy, pytest.raises(CorvidError, match="507"):
        Client(proxy, TOKEN).send(event)
    with refusing(url, [503], retry_after=False) as proxy, pytest.raises(CorvidError, match="503"):
        Client(proxy, TOKEN).send(event)
    with refusing(url, [503], retry_after=False) as proxy:
        assert len(Client(proxy, TOKEN).score(event)) == 1
    assert client.status()["events"]["stored"] == 1
