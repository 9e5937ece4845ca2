"""The web admin without a browser: pages, and their forms as a browser would send them."""

from html.parser import HTMLParser

_SENT_IF_CHECKED = ("radio", "checkbox", "file")


class Page(HTMLParser):
    def __init__(self, visitor, response):
        super().__init__()
        self._visitor, self.response = visitor, response
        self.status, self.path = response.status_code, response.url.raw_path.decode()
        self.links, self.forms, self._texts, self._open = [], [], [], None
        self.feed(response.text)
        self.text = " ".join("".join(self._texts).split())

    def form(self, button):
        """The values of the first form whose button says this."""
        found = [form["values"] for form in self.forms if form["button"].strip() == button]
        assert found, f"{self.path} has no button {button!r}: {self.text}"
        return dict(found[0])

    def press(self, button, typed=(), files=None, **more):
        values = self.form(button) | dict(typed) | more
        return Page(self._visitor, self._visitor.http.post(self.path, data=values, files=files))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self._texts.append("" if tag in ("code", "span", "a", "strong") else " ")
        if tag == "a":
            self.links.append(given["href"])
        elif tag == "form":
            self.forms.append({"button": "", "values": {}})
        # A form's further buttons stand outside it. To press one, send its `_button`.
        elif tag in ("button", "textarea", "select") and "form" not in given:
            self._open = (tag, given.get("name"))
        elif tag == "option" and "selected" in given:
            self.forms[-1]["values"][self._open[1]] = given["value"]
        elif tag == "input" and (given.get("type") not in _SENT_IF_CHECKED or "checked" in given):
            self.forms[-1]["values"][given["name"]] = given.get("value") or ""

    def handle_endtag(self, tag):
        if self._open and tag == self._open[0]:
            self._open = None

    def handle_data(self, data):
        self._texts.append(data)
        if self._open and self._open[0] == "button" and self.forms:
            self.forms[-1]["button"] += data
        elif self._open and self._open[0] == "textarea":
            self.forms[-1]["values"][self._open[1]] = data.removeprefix("\n")


class Visitor:
    def __init__(self, install, scope="admin"):
        """It is signed in with a key of that scope, or for None not at all."""
        self.http = install.client()
        self.http.follow_redirects = True
        if scope == "admin":
            self.http.get(install.post("/api/sign-in-links")["path"])
        elif scope:
            key = install.post("/api/keys", {"name": "visitor", "scope": scope})["key"]
            self.visit("/sign-in").press("Sign in", key=key)

    def visit(self, path, status=200):
        page = Page(self, self.http.get(path))
        assert page.status == status, page.text
        return page
