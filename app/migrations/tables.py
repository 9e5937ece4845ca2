"""The tables of every feature."""

from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules

from sqlalchemy import MetaData

from app import domain
from app.core.database import Base


def metadata() -> MetaData:
    """Return the tables of every domain package."""
    for feature in iter_modules(domain.__path__):
        if find_spec(models := f"{domain.__name__}.{feature.name}.models"):
            import_module(models)
    return Base.metadata
