"""The case formats of other tools. Each turns a file's records into rows."""
