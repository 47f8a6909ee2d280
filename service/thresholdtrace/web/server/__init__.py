"""The runtime: gunicorn, and the sandbox processes that execute requests."""
