"""The web app and the JSON API, over the same query functions as the commands."""
