"""Imports modules from one file, in every Python of the environment under Wine.

Wine takes a millisecond for each file that is opened, so that a command would spend seconds on its
imports. `bundle.py` writes that file, and installs this module.
"""

import _imp
import _thread
import marshal
import os
import sys
from _frozen_importlib_external import PathFinder, SourceFileLoader, spec_from_file_location

_bundle = os.open(os.path.join(os.path.dirname(__file__), "bundle"), os.O_RDONLY | os.O_BINARY)
_index = marshal.loads(os.read(_bundle, int.from_bytes(os.read(_bundle, 4))))
_start = os.lseek(_bundle, 0, os.SEEK_CUR)
_reading = _thread.allocate_lock()


class BundleLoader(SourceFileLoader):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name not in _index:
            return None
        file = _index[name][0]
        return spec_from_file_location(name, file, loader=cls(name, file))

    def get_code(self, name):
        file, offset, size = _index[name]
        with _reading:
            os.lseek(_bundle, _start + offset, os.SEEK_SET)
            code = marshal.loads(os.read(_bundle, size))
        _imp._fix_co_filename(code, file)
        return code


sys.meta_path.insert(sys.meta_path.index(PathFinder), BundleLoader)
