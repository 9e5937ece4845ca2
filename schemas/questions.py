"""Questions whose answers a client must act on."""

# A key that goes on with a project's id. Each variable that the answer names needs a value among
# that project's secrets.
VARIABLES_QUESTION = "variables"
# A key that goes on with a number. The answer names a file of cases, or a dataset's id.
CASES_QUESTION = "cases"
