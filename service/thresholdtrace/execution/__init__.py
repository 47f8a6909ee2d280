"""The request pipeline, and the steps that operations share."""
