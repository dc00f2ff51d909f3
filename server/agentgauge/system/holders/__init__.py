"""Asks the system which processes have a file open or locked, without disturbing them."""
