"""The repository that a command runs in, and its `.tieline.toml`. Reads git's and jj's files, and starts neither."""

from __future__ import annotations

import os

from tieline import disk
from tieline.contract.refusals import Refused
from tieline.contract.text import decode_text
from tieline.edge import home, private_settings, remotes
from tieline.edge.remotes import text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

SETTINGS = ".tieline.toml"
MARKS = (".git", ".jj", SETTINGS)
"""What the top of a repository holds one of."""
_KEYS = ("project", "identity", "url")
_SWITCH = "enabled"
_PREAMBLE = "# Lets every clone find its Tieline project and hub. Commit it: it holds no secret.\n"


class Repository:
    """A working tree: a git checkout, a worktree, a jj workspace, or a plain folder."""

    def __init__(self, root: str, start: str | None = None) -> None:
        self.root = root
        self.start = start or root
        """The folder from which it was found."""
        jj_dir = _jj_dir(root)
        self.git_dir = _common_git_dir(root) or _git_dir_of_jj(jj_dir)
        """The git directory that all worktrees share."""
        self.main_root = root
        """The folder whose `.git` is that directory, or points to it."""
        if self.git_dir and _common_git_dir(os.path.dirname(self.git_dir)) == self.git_dir:
            self.main_root = os.path.dirname(self.git_dir)
        self._first_root = self.main_root
        if jj_dir and not holds(root, ".git"):
            self.main_root, self._first_root = root, os.path.dirname(os.path.dirname(jj_dir))
        self.settings_path = os.path.join(root, SETTINGS)
        self.place_on_disk = self.git_dir or root
        """The same for all its worktrees, and for no other clone."""
        self._settings: dict[str, str] | None = None
        self._file_settings: dict[str, str] | None = None

    @property
    def settings_in_force(self) -> str:
        """The path of the `.tieline.toml` that counts. A worktree without the file uses the main checkout's."""
        shared = os.path.join(self._first_root, SETTINGS)
        return shared if not os.path.exists(self.settings_path) and os.path.exists(shared) else self.settings_path

    @property
    def file_settings(self) -> dict[str, str]:
        if self._file_settings is None:
            self._file_settings = _parse(self.settings_in_force, _read(self.settings_in_force))
        return self._file_settings

    @property
    def settings(self) -> dict[str, str]:
        """`project`, `identity` and `url`, where set: by this user alone, or else in the file."""
        if self._settings is None:
            merged = self.file_settings | private_settings.read(self.place_on_disk)
            self._settings = {key: merged[key] for key in _KEYS if key in merged}
        return self._settings

    @property
    def names_hub_in_file(self) -> bool:
        """Whether its hub is the choice of whoever wrote `.tieline.toml`."""
        if os.environ.get("TIELINE_URL", "").strip():
            return False
        try:
            return "url" in self.file_settings and "url" not in private_settings.read(self.place_on_disk)
        except Refused:
            return False

    @property
    def name(self) -> str:
        """The name that its project would like."""
        folder = os.path.basename(self._first_root)
        if self.git_dir and self.git_dir.endswith(".git") and os.path.basename(self.git_dir) != ".git":
            folder = os.path.basename(self.git_dir).removesuffix(".git")
        return self.settings.get("project") or folder.encode(errors="replace").decode() or "project"

    @property
    def identity(self) -> str:
        """A key that clones and worktrees share, and unrelated repositories do not. It gives no path away."""
        if "identity" in self.settings:
            return self.settings["identity"]
        source = remotes.origin(self.git_dir) if self.git_dir else None
        return _identity(source, self.git_dir or self.root)

    @property
    def checkout(self) -> Repository:
        """Itself, or for a project in a subfolder, the git checkout around it."""
        top = None if self.git_dir else nearest(self.root, ".git")
        return Repository(top) if top else self

    def own_identities(self) -> Iterator[str]:
        """The keys that it has with no file: by its remote, and by its place, as before it had a remote."""
        if self.git_dir:
            yield _identity(remotes.origin(self.git_dir), self.git_dir)
            yield _identity(remotes.origin(self.git_dir, aliases=False), self.git_dir)  # As earlier versions read it.
        elif (checkout := self.checkout) is not self:
            yield _identity(None, os.path.join(checkout.main_root, os.path.relpath(self.root, checkout.root)))
        yield _identity(None, self.place_on_disk)

    @property
    def former_identities(self) -> list[str]:
        """The other keys under which an earlier version, which knew no jj and no alias, may have made its project."""
        if "identity" in self.settings:
            return []
        found = []
        for root in (nearest(self.start, ".git", SETTINGS) or self.start, self._first_root):
            git_dir = _common_git_dir(root)
            found.append(_identity(remotes.origin(git_dir, aliases=False) if git_dir else None, git_dir or root))
        current = self.identity
        return [each for each in dict.fromkeys(found) if each != current]

    def place(self, path: str, cwd: str | None = None, *, follow_links: bool = True) -> str | None:
        """Whatever a client or a model wrote, as a path from the top of its working tree; None if it lies outside.

        So worktrees and machines agree on it. A submodule's files count from the top too. The top itself is "".
        """
        written = os.path.join(cwd or self.root, os.path.expanduser(path))
        # A link that leads out of the repository keeps the name that it has inside.
        for whole in (os.path.realpath(written), os.path.abspath(written))[not follow_links :]:
            if tree := self.tree_of(whole):
                return whole[len(tree) :].replace(os.sep, "/").strip("/")
        return None

    def tree_of(self, whole: str) -> str | None:
        """The top of the working tree of this repository that holds a whole path, spelled as in that path."""
        folder, top = whole, os.stat(self.root)
        while True:
            # Comparing the folders themselves also covers a file system that ignores case.
            if os.path.isdir(folder) and (os.path.samestat(os.stat(folder), top) or self._has_tree_at(folder)):
                return folder
            if folder == os.path.dirname(folder):
                return None
            folder = os.path.dirname(folder)

    def _has_tree_at(self, folder: str) -> bool:
        return bool(self.git_dir) and self.git_dir == (_common_git_dir(folder) or _git_dir_of_jj(_jj_dir(folder)))

    def relative(self, path: str, cwd: str | None = None) -> str | None:
        """`path` from the root with forward slashes, or None if its bytes lie outside this very working tree."""
        whole = os.path.realpath(os.path.join(cwd or self.root, path))
        inside = self.root.rstrip(os.sep) + os.sep
        return whole[len(inside) :].replace(os.sep, "/") if whole.startswith(inside) else None

    def settings_text(self, project: str, identity: str, url: str | None) -> str:
        """What `.tieline.toml` should hold, with the comments and order of the file that is there."""
        import tomlkit

        text = _read(self.settings_path)
        _parse(self.settings_path, text)
        document = tomlkit.parse(text.replace("\r\n", "\n") if text.strip() else _PREAMBLE)
        for key, value in zip(_KEYS, (project, identity, url), strict=True):
            if value is None:
                document.pop(key, None)
            elif document.get(key) != value:
                document[key] = value
        return document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")

    def save_settings(self, project: str, identity: str, url: str | None) -> bool:
        """Write `.tieline.toml`, and say whether that changed it."""
        text = self.settings_text(project, identity, url)
        changed = text != _read(self.settings_path)
        if changed:
            home.replace(self.settings_path, text.encode())
        self.save_privately(project=None, identity=None, url=None)
        return changed

    def save_privately(self, **changes: str | None) -> None:
        """Choose for this user alone. None drops a choice, so that the file counts again."""
        private_settings.update(self.place_on_disk, **changes)
        self._settings = self._file_settings = None

    def save_switch(self, enabled: bool | None) -> None:
        """Set `enabled` in the file, or take it out. A file that then says nothing is deleted."""
        import tomlkit

        path = self.settings_in_force
        text = _read(path)
        _parse(path, text)
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        if enabled is None:
            document.pop(_SWITCH, None)
        else:
            document[_SWITCH] = enabled
        if (changed := document.as_string().replace("\n", "\r\n" if "\r\n" in text else "\n")).strip():
            home.replace(path, changed.encode())
        elif text:
            try:
                disk.remove(path)
            except OSError as error:
                raise Refused("forbidden", f"Cannot delete {path}: {error.strerror}. Delete it by hand.") from error
        self._settings = self._file_settings = None


def find(start: str | None = None) -> Repository:
    """The nearest folder at or above `start` with a `.git`, a `.jj` or a `.tieline.toml`; else `start` itself.

    By default that is the current folder, or TIELINE_REPOSITORY, for clients that start their servers elsewhere.
    """
    start = start or os.environ.get("TIELINE_REPOSITORY")
    try:
        start = os.path.realpath(start or os.getcwd())
    except OSError as error:
        raise Refused("not_found", "The current folder no longer exists. Change to your repository.") from error
    found = Repository(nearest(start, *MARKS) or start, start)
    around = nearest(start, ".git", SETTINGS)
    if around and around != found.root and not found.settings and Repository(around).settings:
        return Repository(
            around, start
        )  # A jj repository inside a folder that is set up belongs to that folder's project.
    return found


def nearest(folder: str, *names: str) -> str | None:
    """The first folder at or above this one that holds one of the names."""
    while not any(holds(folder, name) for name in names):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def holds(folder: str, name: str) -> bool:
    """An empty `.git` does not count. Codex's sandbox puts one in each folder that it may write to, such as /tmp."""
    path = os.path.join(folder, name)
    if name == ".git":
        return os.path.lexists(os.path.join(path, "HEAD")) or bool(text_of(path))
    return os.path.exists(path)


def _identity(origin: str | None, folder: str) -> str:
    import hashlib
    from _socket import gethostname

    if origin is None or os.path.isabs(origin):
        place = (_common_git_dir(origin) or origin) if origin else folder
        # A Mac's host name changes with the network, and its paths hold the user's name anyway.
        origin = place if place.startswith("/Users/") else f"{gethostname()}:{place}"
    return hashlib.sha256(os.fsencode(origin)).hexdigest()[:24]


def _common_git_dir(root: str) -> str | None:
    if not holds(root, ".git"):
        return None
    git_dir = os.path.join(root, ".git")
    if not os.path.isdir(git_dir):
        pointer = text_of(git_dir)
        if not pointer.startswith("gitdir:"):
            return None
        git_dir = os.path.join(root, pointer.removeprefix("gitdir:").strip())
    return os.path.realpath(os.path.join(git_dir, text_of(os.path.join(git_dir, "commondir"))))


def _jj_dir(root: str) -> str | None:
    """The first workspace's `.jj/repo`. In any other workspace that is a file with the way there."""
    own = os.path.join(root, ".jj", "repo")
    return os.path.realpath(os.path.join(root, ".jj", text_of(own) or "repo")) if os.path.exists(own) else None


def _git_dir_of_jj(jj_dir: str | None) -> str | None:
    if jj_dir is None:
        return None
    store = os.path.join(jj_dir, "store")
    return os.path.realpath(os.path.join(store, text_of(os.path.join(store, "git_target"))))


def _read(path: str) -> str:
    # A clone can hold a link to a device that never ends, or to the bridge's own input.
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        raise Refused("bad_argument", f"{path} is not a plain file. Delete it.")
    try:
        with open(path, "rb") as file:
            return decode_text(file.read())
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise Refused("forbidden", f"Cannot read {path}: {error.strerror}. Fix that and try again.") from error
    except ValueError as error:
        raise Refused("bad_argument", f"Cannot read {path}: {error}. Save it as UTF-8.") from error


def _parse(path: str, text: str) -> dict[str, str]:
    values = _as_setup_writes_it(text)
    if values is None:
        import tomllib

        try:
            values = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise Refused(
                "bad_argument", f"{path} is not valid TOML: {error}. Fix it, or delete it and run `tieline setup`."
            ) from error
    if _SWITCH in values:
        values[_SWITCH] = str(values[_SWITCH]).strip().lower()
        if values[_SWITCH] not in ("true", "false"):
            raise Refused("bad_argument", f"`{_SWITCH}` in {path} must be true or false. Write one of those.")
    for key, value in values.items():
        if key not in (known := (*_KEYS, _SWITCH)):
            raise Refused("bad_argument", f"{path} has the unknown key {key[:80]!a}. Its keys are {', '.join(known)}.")
        if not isinstance(value, str):
            raise Refused("bad_argument", f"`{key}` in {path} must be text. Put its value in double quotes.")
    return {key: value.strip() for key, value in values.items() if value.strip()}


def _as_setup_writes_it(text: str) -> dict[str, str] | None:
    """Comments and plain `key = "value"` lines, which spares every hook the import of `tomllib`."""
    values = {}
    for line in text.split("\n"):
        key, _, rest = line.partition(' = "')
        value, quote, tail = rest.partition('"')
        if not line.isprintable():
            return None
        if key in _KEYS and key not in values and quote and not tail and "\\" not in value:
            values[key] = value
        elif line and not line.startswith("#"):
            return None
    return values
