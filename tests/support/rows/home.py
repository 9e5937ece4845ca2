def leave_rows(install, verified_go_task):
    install.post("/api/setup/dismiss")
