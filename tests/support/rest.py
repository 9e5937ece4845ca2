"""Requests that must succeed."""


class RestCalls:
    """For a class whose `api` is an httpx client."""

    def get(self, path, **query):
        return _json(self.api.get(path, params=query))

    def post(self, path, body=None, **options):
        return _json(self.api.post(path, json=body, **options))

    def items(self, path, **query):
        return self.get(path, **query)["items"]


def _json(response):
    assert response.is_success, response.text
    return response.json()
