"""The web page: rendered on the server, with one script and one style sheet of its own."""
