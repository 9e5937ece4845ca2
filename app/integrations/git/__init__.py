"""Git, through GitPython: users' repositories, remote ones, and Ratchet's own mirrors."""
