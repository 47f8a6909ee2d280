"""The HTTP service. `server.application.serve` runs `app.create_app` on gunicorn."""
