def test_an_item_from_start_to_finish(workspace):
    workspace.agents("backend")
    first = workspace.json("board", "add", "Schema", "--body", "-", stdin=b"Two tables")["item"]["key"]
    second = workspace.json("board", "add", "Endpoint", "--depends-on", first)["item"]["key"]
    assert first in workspace.run("board", "claim", "next", "--as", "backend", "--paths", "db/**,docs/db.md").stdout
    assert "backend" in workspace.run("board", "claim", first, "--as", "frontend", code=1).stderr
    assert [(item["key"], item["column"]) for item in workspace.json("board")["items"]] == [
        (first, "claimed"),
        (second, "blocked"),
    ]

    workspace.run("board", "edit", first, "--status", "done", "--note", "Merged", "--as", "backend")
    shown = workspace.run("board", "show", first).stdout
    assert "Two tables" in shown and "Merged" in shown
    assert [item["key"] for item in workspace.json("board", "list", "--status", "free")["items"]] == [second]


def test_a_change_can_be_undone_and_a_claim_released_by_a_person(workspace):
    workspace.agents("backend")
    key = workspace.json("board", "add", "Schema")["item"]["key"]
    workspace.run("board", "edit", key, "--title", "Wrong")
    workspace.run("board", "undo")
    assert "Schema" in workspace.run("board").stdout
    workspace.run("board", "claim", key, "--as", "backend")
    assert workspace.json("board", "claim", key, "--release")["item"]["holder"] is None


def test_a_plan_is_added_reviewed_and_answered_from_the_shell(workspace):
    workspace.agents("backend", "frontend")
    plan = '[{"title": "Schéma", "assignee": "backend"},\r\n{"title": "API", "depends_on": "#1"}]'.encode("utf-16")
    first, second = workspace.json("board", "add", "--items", "-", "--reviewer", "frontend", stdin=plan)["keys"]
    assert "line 1 column 2" in workspace.run("board", "add", "--items", "-", stdin=b"[oops]", code=1).stderr
    asking = ("board", "add", "Which?", "--kind", "request", "--option", "a, b", "--option", "c", "--as", "backend")
    question = workspace.json(*asking)["item"]["key"]
    workspace.run("board", "edit", second, "--depends-on", f"-{first},+{question}", "--assignee", "backend")
    workspace.run("board", "edit", first, "--status", "done", "--as", "backend")
    assert "the status done puts" in workspace.run("board", "edit", first, "--status", "review", code=2).stderr
    assert workspace.run("board", "edit", f"{first},{second}", "--note", "Soon").stdout.count("note added") == 2
    assert "in review with frontend" in workspace.run("board", "--status", "in_review").stdout
    assert question not in workspace.run("board", "--status", "free").stdout
    assert [each["key"] for each in workspace.json("board", "list", "--status", "free")["items"]] == [question]
    workspace.run("answer", question, "1")
    shown = workspace.run("board", "show", f"{question},{second}").stdout
    assert '(your human) answered "a, b"' in shown and "[free for backend; reviewer frontend; 1 note] API" in shown
    again = ("board", "edit", question, "--status", "done", "--note", "c")
    assert 'already answered: "a, b"' in workspace.run(*again, code=1).stderr
    assert "answer corrected" in workspace.run(*again, "--correct").stdout
