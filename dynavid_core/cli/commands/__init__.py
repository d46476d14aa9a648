"""One module per `dynavid` command. Each defines `command`, and imports heavy libraries inside it."""
