"""The one page: rendered here, and shown in a webview or saved as a file."""
