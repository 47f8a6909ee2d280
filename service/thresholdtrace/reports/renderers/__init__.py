"""One module per output format, each with a `render(result, context)` function."""
