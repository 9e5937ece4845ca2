def start_deliveries() -> None:
    pass
