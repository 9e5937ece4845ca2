"""The public contract: what requests and replies hold."""
