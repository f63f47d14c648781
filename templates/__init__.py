"""Jinja templates, static files and art."""
