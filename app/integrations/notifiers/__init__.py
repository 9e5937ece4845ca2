"""The services that carry an alert to a person."""
