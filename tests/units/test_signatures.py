from app.domain.issues.signatures import read_failure

# The messages of a group are one failure, and no two groups are.
GROUPS = [
    ["order Z999 not found", "order 17 not found", "LookupError: order A-100 not found."],
    ["user 'ann' not found", 'user "bob lee" not found', "user ann@shop.example not found"],
    [
        "run 0b0e4c1a-93f1-4a55-8d0e-5c1f6a7b8c9d timed out after 30.5s at 2026-01-02T03:04:05Z",
        "run ffffffff-93f1-4a55-8d0e-5c1f6a7b8c9d timed out after 7s at 2026-03-04 05:06:07",
    ],
    [
        "Error code: 400 - The request was refused.",
        "BadRequestError: Error code: 400 - {'error': {'message': 'The request was refused.'}}",
        "Error in agent run: {'error': 'Error code: 400 - The request was refused.'}",
    ],
    ["Error code: 500 - The request was refused."],
    ["KeyError: 'email'", "Traceback (most recent call last):\n  File \"a\"\nKeyError: 'email'"],
    ["KeyError: 'address'", "KeyError('address')"],
    ["the cart 1 is empty", "ValueError('the cart 2 is empty')", '"the cart 3 is empty"'],
    ["the user is banned", "ValueError('the user is banned')", '"the user is banned"'],
    ["502 Upstream request failed", "Error: 502 Upstream request failed"],
    ["504 Upstream request failed", "APIError: 504 Upstream request failed"],
    ["429 items are invalid", "7 items are invalid"],
    ["订单17不存在", "订单A99不存在"],
    ["连接超时3次"],
    ["cannot open /tmp/abc/in.txt", "cannot open /var/data/other.txt\n    at open (fs.js:1:2)"],
    ["GET https://a.example/x?id=1 failed", "GET https://a.example/y failed"],
    ["GET https://b.example/x failed"],
    # Cut off within its quotes.
    ["{'message': 'a" + "\\n" * 500],
    ["TimeoutError"],
    ["ValueError"],
    [""],
]


def test_messages_are_grouped_by_what_went_wrong():
    signatures = [{read_failure(message).signature for message in group} for group in GROUPS]
    assert [found for found in signatures if len(found) > 1] == []
    assert len(set().union(*signatures)) == len(GROUPS)


def test_the_summary_is_the_message_without_its_wrapping():
    wrapped = "status_code: 400, body: {'message': 'Too long.', 'param': None}"
    assert read_failure(wrapped).summary == "400 Too long."
    assert read_failure("'email'", "builtins.KeyError").summary == "KeyError: 'email'"
