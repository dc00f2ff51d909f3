"""Our own folder, settings and schemas."""
