"""The synthetic motion engine: scenes, performers and the exact-flow renderer."""
