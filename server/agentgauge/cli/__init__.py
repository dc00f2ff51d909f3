"""The command line: arguments in, a feature called, a result printed."""
