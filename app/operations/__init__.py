"""Each use case once, for every interface."""
