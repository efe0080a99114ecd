import unicodedata


def test_the_digest_fits_the_screen_and_says_why_things_failed(workspace):
    frontend, backend = workspace.client("frontend"), workspace.client("backend")
    project = frontend.inbox().self.project
    for n in range(30):
        sent = frontend.send("backend", f"Job {n}: \x1b[2J" + "请先备份数据库 " * 20)
    backend.reply(sent.id, "No space left", status="error")

    lines = workspace.run("digest", "--since", "8h", "--project", project).stdout.splitlines()
    assert lines[0] == "In the last 8h: no runs" and lines[-1] == "Add --all for the rest." and len(lines) == 23
    failed = lines[lines.index("Failed (1)") + 1]
    assert failed.startswith(f"  {sent.id} ") and failed.endswith("(No space left)") and "\x1b" not in "".join(lines)
    assert max(sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line) for line in lines) <= 80

    assert workspace.run("digest", "--all").stdout.count(": Job ") >= 30
    assert workspace.run("digest", "--catch-up").stdout.count(": Job ") >= 30
    view = workspace.json("digest", "--project", project)
    assert (view["failed"]["total"], view["open"]["total"]) == (0, 29)
