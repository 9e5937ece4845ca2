"""The tables of every feature."""

from importlib import import_module
from pkgutil import iter_modules

from sqlalchemy import MetaData

from app import domain
from app.core.database import Base


def metadata() -> MetaData:
    for feature in iter_modules(domain.__path__):
        import_module(f"{domain.__name__}.{feature.name}.models")
    return Base.metadata
