"""Imports the protocol's types, which takes most of the time until the first gauge."""

import gc
from functools import partial
from importlib import import_module

import attrs


def load() -> None:
    """Must run before anything imports pygls."""
    # They are very many objects that stay to the end, so the search for garbage looks at each only
    # once. With no search at all, the import would leave 10 MB of it.
    thresholds, define = gc.get_threshold(), attrs.define
    gc.set_threshold(5000, 10**6, 10**6)
    # A quarter of the time would go to compiling a `__repr__` for each class, which we never call.
    # With slots, each class would also be built twice.
    attrs.define = partial(define, repr=False, slots=False)
    try:
        import_module("lsprotocol.types")
    finally:
        attrs.define = define
        gc.freeze()
        gc.set_threshold(*thresholds)
