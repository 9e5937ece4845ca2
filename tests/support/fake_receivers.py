"""Stand-ins for Telegram, Slack and a webhook, on one loopback port."""

from collections import defaultdict

from flask import Flask, request

from tests.support.installs import wait_until
from tests.support.loopback import LoopbackServer

TOKEN = "123456:fake-bot-token-never-shown"
CHAT_ID = "-1001234"
SLACK_PATH = "/services/T000/B000/fakeSlackSecretNeverShown"
KEY = "fake-relay-key-never-shown"
SECRETS = (TOKEN.partition(":")[2], SLACK_PATH.rpartition("/")[2], KEY)


class FakeReceivers(LoopbackServer):
    """`answers[kind]` holds replies, or functions that give one, for the next requests."""

    def __init__(self):
        self.answers = defaultdict(list)
        self.headers = defaultdict(list)
        self._received = defaultdict(list)
        app = Flask(__name__)
        app.post("/bot<token>/sendMessage")(self._telegram)
        app.post(SLACK_PATH)(self._slack)
        app.post("/hook")(self._webhook)
        self.serve(app)

    def channel(self, kind):
        """The body for POST /api/notification-channels."""
        return {"kind": kind} | {
            "telegram": {"token": TOKEN, "chat_id": CHAT_ID, "url": self.url},
            "slack": {"url": self.url + SLACK_PATH},
            "webhook": {"url": f"{self.url}/hook", "key": KEY},
        }[kind]

    def environment(self, *kinds):
        variables = {
            "telegram": {
                "TELEGRAM_BOT_TOKEN": TOKEN,
                "TELEGRAM_CHAT_ID": CHAT_ID,
                "TELEGRAM_API_URL": self.url,
            },
            "slack": {"SLACK_WEBHOOK_URL": self.url + SLACK_PATH},
            "webhook": {"RELAY_URL": f"{self.url}/hook", "RELAY_KEY": KEY},
        }
        return {name: value for kind in kinds for name, value in variables[kind].items()}

    def received(self, kind):
        """The bodies that it accepted. `headers[kind]` has an entry for refused ones too."""
        return list(self._received[kind])

    def wait_for(self, kind, count=1):
        wait_until(lambda: len(self._received[kind]) >= count)
        return self.received(kind)

    def _telegram(self, token):
        def refusal(status, description):
            return {"ok": False, "error_code": status, "description": description}, status

        if token != TOKEN:
            return self._answer("telegram", refusal(401, "Unauthorized"))
        if str(request.json["chat_id"]) != CHAT_ID:
            return self._answer("telegram", refusal(400, "Bad Request: chat not found"))
        if not 1 <= len(request.json["text"].encode("utf-16-le")) // 2 <= 4096:
            return self._answer("telegram", refusal(400, "Bad Request: message is too long"))
        return self._answer("telegram", ({"ok": True, "result": {"message_id": 1}}, 200))

    def _slack(self):
        return self._answer("slack", ("ok", 200) if request.json.get("text") else ("no_text", 400))

    def _webhook(self):
        is_known = request.headers.get("Authorization") == f"Bearer {KEY}"
        return self._answer("webhook", ("", 204 if is_known else 401))

    def _answer(self, kind, usual):
        self.headers[kind].append(dict(request.headers))
        if self.answers[kind]:
            answer = self.answers[kind].pop(0)
            return answer() if callable(answer) else answer
        if usual[1] < 300:
            self._received[kind].append(request.json)
        return usual
