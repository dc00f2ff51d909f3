"""Every model request, kept after its log is gone, and what it cost."""
