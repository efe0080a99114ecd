"""From flags, the environment and TIELINE_HOME to settings and a database."""

import os
import time
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tieline.contract import wire
from tieline.edge import decoding, home
from tieline.service.settings import BadSetting, Settings
from tieline.service.settings.storage import Storage
from tieline.store.database import Database, open_database


def load(flags: Mapping[str, Any]) -> Settings:
    folder = Path(home.ensure())
    path, file = folder / wire.SETTINGS_FILE, {}
    try:
        file = tomllib.loads(decoding.decode(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n"))
    except FileNotFoundError:
        pass
    except (OSError, ValueError) as error:
        raise BadSetting(f"Cannot read {path}: {error}. Correct the file, or move it away.") from None
    return Settings(folder, flags, os.environ, file, str(path))


def database_of(settings: Settings, clock: Callable[[], float] = time.time) -> Database:
    storage = settings[Storage]
    url = storage.database or str(settings.home / "tieline.db")
    return open_database(url, settings.limits, clock, listen_url=storage.database_listen_url)
