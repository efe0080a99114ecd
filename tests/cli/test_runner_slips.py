"""Command lines that `tieline runner` accepts, but warns of."""

from tests.support import needs


@needs.posix
@needs.sqlite_only
def test_late_flags_and_files_that_a_worktree_lacks_are_named(hub, machine):
    for name in ("kept.py", "edited.py"):
        (machine.repo / name).write_text("pass")
    machine.git("add", ".")
    machine.git("commit", "-qm", "Scripts")
    for name in ("edited.py", "new.py", "whole.py", "../outside.py"):
        (machine.repo / name).write_text("print()")
    files = ["kept.py", "edited.py", "new.py", str(machine.repo / "whole.py"), "../outside.py"]
    env = {"TIELINE_URL": hub.url, "TIELINE_TOKEN": "wrong"}

    said = machine.run("runner", "--worktrees", "cat", *files, "--parallel=2", "--board", env=env, code=1).stderr
    assert "cat is given --board and --parallel, and the runner is not" in said
    assert [each for each in files if f'not have "{each}"' in said] == ["edited.py", "new.py", "../outside.py"]
    said = machine.run("runner", "--board", "--", "cat", *files, "--timeout", env=env, code=1).stderr
    assert "is given" not in said and "worktree" not in said
