def retry_due() -> None:
    pass
