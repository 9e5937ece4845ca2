def start_due_checks() -> None:
    pass
