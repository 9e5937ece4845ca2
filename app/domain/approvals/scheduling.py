def start_due_cycle() -> None:
    pass
