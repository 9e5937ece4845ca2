from tests.support.browsing import Visitor


def leave_rows(install, verified_go_task):
    Visitor(install)
