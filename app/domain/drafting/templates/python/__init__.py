"""The parts of a drafted Python runner. Those that a runner needs are joined into one file.

They run in the project's own Python, so they use nothing newer than Python 3.9, import frameworks
late, and share one namespace.
"""
