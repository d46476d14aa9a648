"""What `dynavid-train reproduce` measures. Each module returns `Finding` tables."""
