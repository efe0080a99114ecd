def test_an_item_from_start_to_finish(desk):
    desk.agents("backend")
    first = desk.json("board", "add", "Schema", "--body", "-", stdin=b"Two tables")["item"]["key"]
    second = desk.json("board", "add", "Endpoint", "--depends-on", first)["item"]["key"]
    assert first in desk.run("board", "claim", "next", "--as", "backend", "--paths", "db/**,docs/db.md").stdout
    assert "backend" in desk.run("board", "claim", first, "--as", "frontend", code=1).stderr
    assert [(item["key"], item["column"]) for item in desk.json("board")["items"]] == [
        (first, "claimed"),
        (second, "blocked"),
    ]

    desk.run("board", "edit", first, "--status", "done", "--note", "Merged", "--as", "backend")
    shown = desk.run("board", "show", first).stdout
    assert "Two tables" in shown and "Merged" in shown
    assert [item["key"] for item in desk.json("board", "list", "--status", "free")["items"]] == [second]


def test_a_change_can_be_undone_and_a_claim_released_by_a_person(desk):
    desk.agents("backend")
    key = desk.json("board", "add", "Schema")["item"]["key"]
    desk.run("board", "edit", key, "--title", "Wrong")
    desk.run("board", "undo")
    assert "Schema" in desk.run("board").stdout
    desk.run("board", "claim", key, "--as", "backend")
    assert desk.json("board", "claim", key, "--release")["item"]["holder"] is None
