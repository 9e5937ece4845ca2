"""From the value of an option to the literals and files in which a prompt is written."""
