"""The Celery app and the workflows that it runs."""
