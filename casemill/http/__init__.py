"""What the API and the web page share: access, request bodies, errors and polling."""
