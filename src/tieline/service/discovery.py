"""Packages in which each subject has a module, and adding the module is all it takes."""

import functools
import importlib
import pkgutil
from types import ModuleType


@functools.cache
def modules_of(package: str) -> list[ModuleType]:
    path = importlib.import_module(package).__path__
    return [importlib.import_module(f"{package}.{module.name}") for module in pkgutil.iter_modules(path)]
