"""One module per `dynavid-train` command. Each defines `command`, and imports heavy libraries inside it."""
