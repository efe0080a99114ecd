"""The declared schema, a module for each subject."""

import importlib
import pkgutil

from sqlalchemy import MetaData

from tieline.store.schema.base import metadata


def declared() -> MetaData:
    """Every table."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return metadata
