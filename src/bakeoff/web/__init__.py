"""The viewer: pages drawn on the server, with their state in the URL."""
