"""Signing in, with a key or with a ticket from `ratchet open`, and out."""

from flask import redirect, render_template, request
from flask.typing import ResponseReturnValue

from app.core.database import transaction
from app.core.errors import RatchetError, Unauthenticated
from app.domain.access import identify, redeem_ticket
from app.interfaces.rest.errors import status_of
from app.interfaces.web.routing import web
from app.interfaces.web.submissions import local_path, require_token
from app.interfaces.web.viewer import sign_in, sign_out, viewer


@web.route("/sign-in", methods=["GET", "POST"])
def sign_in_page() -> ResponseReturnValue:
    """Sign in with a posted key or a ticket, or show the form."""
    onward = redirect(local_path(request.args.get("next")), 303)
    try:
        if request.method == "POST":
            require_token()
            _with_key(request.form.get("key", "").strip())
        elif ticket := request.args.get("ticket"):
            with transaction() as database:
                holder = redeem_ticket(database, ticket)
            sign_in(holder)
        else:
            return render_template("sign_in.html", problem=None)
    except RatchetError as error:
        if request.method == "GET" and viewer().key_id:
            return onward
        return render_template("sign_in.html", problem=str(error)), status_of(error)
    return onward


@web.post("/sign-out")
def sign_out_page() -> ResponseReturnValue:
    """Sign out."""
    require_token()
    sign_out()
    return redirect("/sign-in", 303)


def _with_key(key: str) -> None:
    if not key:
        raise Unauthenticated("Enter a key.")
    with transaction() as database:
        try:
            holder = identify(database.connection(), key)
        except Unauthenticated:
            raise Unauthenticated("That key is not valid, or was revoked.") from None
    sign_in(holder)
