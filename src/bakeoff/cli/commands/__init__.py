"""One module for each command, holding a function `command`. Import jobs inside it, to keep --help quick."""
