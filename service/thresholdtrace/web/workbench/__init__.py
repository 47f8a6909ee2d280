"""The server side of the workbench: its form, and the handlers of its private routes."""
