"""Holds the replies that any test gets to the schemas that REST and MCP publish."""

import re
from functools import cache

from jsonschema import Draft202012Validator

from app.interfaces.json_schemas import json_schema
from app.operations.catalogue import operations_by_name

# Checking is slow, and a long page says no more than a short one.
_LARGEST = 30_000


def check_reply(response):
    method, path = response.request.method, response.request.url.path
    if not response.is_success or not path.startswith("/api/") or len(response.read()) > _LARGEST:
        return
    assert b"](next:" not in response.content, "A message's field is missing in offers.py."
    for pattern, operation in _routes():
        if operation.method == method and operation.reply and pattern.fullmatch(path):
            _validator(operation.reply).validate(response.json())
            return


@cache
def _routes():
    """Those with fewer parameters first, as a fixed name wins over one."""
    operations = sorted(operations_by_name().values(), key=lambda each: each.path.count("{"))
    return [(re.compile(re.sub(r"\{\w+\}", "[^/]+", each.path)), each) for each in operations]


@cache
def _validator(schema):
    return Draft202012Validator(json_schema(schema))
