"""The hub's settings: flags, then `TIELINE_*` variables, then a TOML file.

Each module here declares a `Group`. Names are flat: `send_rate` in the file is `TIELINE_SEND_RATE`.
"""

import difflib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from tieline.contract.limits import Limits
from tieline.service.discovery import modules_of

Names = Annotated[
    list[str], BeforeValidator(lambda given: given.replace(",", " ").split() if isinstance(given, str) else given)
]
"""A list in the file; separated by commas or spaces in a variable."""


class BadSetting(Exception):
    """The message names the setting, where it came from, and the fix."""


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


G = TypeVar("G", bound=Group)

_limit_fields: dict[str, Any] = {each.name: (each.type, Field(each.default, ge=0)) for each in fields(Limits)}
LimitSettings = create_model("LimitSettings", __base__=Group, **_limit_fields)


def groups() -> list[type[Group]]:
    modules_of(__name__)
    return Group.__subclasses__()


class Settings:
    """`settings[Network].port`, `settings.limits.send_rate`."""

    def __init__(
        self,
        home: Path,
        flags: Mapping[str, Any],
        environment: Mapping[str, str] | None = None,
        file: Mapping[str, Any] | None = None,
        file_name: str = "the settings file",
    ) -> None:
        self.home = home
        names = [name for group in groups() for name in group.model_fields]
        given: dict[str, tuple[Any, str]] = {}
        for typed, value in (file or {}).items():
            name = typed.lower().replace("-", "_")
            if name not in names:
                close = difflib.get_close_matches(name, names, 1)
                hint = f"Did you mean {close[0]}?" if close else "docs/settings.md lists them."
                raise BadSetting(f"{file_name} has the unknown setting {typed!r}. {hint}")
            given[name] = value, f"{typed} in {file_name}"
        for name in names:
            variable = f"TIELINE_{name.upper()}"
            if value := (environment or {}).get(variable):
                given[name] = value, variable
        given |= {name: (value, f"--{name.replace('_', '-')}") for name, value in flags.items() if value is not None}

        self.given = set(given)
        self._groups: dict[type[Group], Any] = {}
        for group in groups():
            try:
                self._groups[group] = group(**{name: given[name][0] for name in group.model_fields if name in given})
            except ValidationError as error:
                problem = error.errors()[0]
                where = given[str(problem["loc"][0])][1] if problem["loc"] else "A setting"
                raise BadSetting(f"{where} is not valid: {problem['msg']}. Correct it, or leave it out.") from None
        self.limits = Limits(**self[LimitSettings].model_dump())

    def __getitem__(self, group: type[G]) -> G:
        found: G = self._groups[group]
        return found
