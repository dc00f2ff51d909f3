"""Gathers the bytecode that `bundled_imports.py` reads: `bundle.py PYTHON ENVIRONMENT`.

It runs on Linux, in the same minor version of Python, since that can read the files quickly.
"""

import compileall
import marshal
import os
import sys
import warnings
from importlib.util import cache_from_source
from pathlib import Path, PureWindowsPath

HERE = Path(__file__).absolute().parent
# These are large, and no command imports them.
LEFT_OUT = {"hypothesis", "idlelib", "lib2to3", "pip", "schemathesis", "setuptools", "test"}
PYC_HEADER_SIZE = 16


def modules(folder, package=""):
    for path in folder.iterdir():
        if path.suffix == ".py":
            yield (package[:-1] if path.stem == "__init__" else package + path.stem), path
        elif path.name not in LEFT_OUT and (path / "__init__.py").exists():
            yield from modules(path, f"{package}{path.name}.")


def in_wine(path):
    _, drive, inside = str(path).partition("/drive_c/")
    return str(PureWindowsPath(f"C:/{inside}" if drive else f"Z:{path}"))


def main(python, environment):
    packages = Path(environment, "Lib/site-packages")
    index, codes = {}, bytearray()
    for root in (packages, Path(python, "Lib"), HERE.parents[1] / "server"):
        for name, path in modules(root):
            if not compileall.compile_file(path, quiet=2):
                continue
            code = Path(cache_from_source(path)).read_bytes()[PYC_HEADER_SIZE:]
            index[name] = (in_wine(path), len(codes), len(code))
            codes += code
    header = marshal.dumps(index)
    # Another run may be reading the old file.
    (new := packages / f"bundle-{os.getpid()}").write_bytes(
        len(header).to_bytes(4) + header + codes
    )
    new.replace(packages / "bundle")
    (packages / "bundled_imports.py").write_bytes((HERE / "bundled_imports.py").read_bytes())
    # Python reads these files in the order of their names, and the others gain from this one.
    (packages / "0-bundled-imports.pth").write_text("import bundled_imports\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
