"""Process-wide savings for a command that ends within seconds, such as the pipe."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# More than the objects that a command's imports allocate, which live until the process exits.
_GC_THRESHOLD = 300_000


@contextmanager
def configure_short_process() -> Iterator[None]:
    """Wrap the whole of the process's work, which must end in SystemExit."""
    gc.set_threshold(_GC_THRESHOLD)
    # Camelpost uses none, and looking for them reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    exit_code = None

    # Handlers run in reverse order, so this one follows all that the command's libraries register.
    @atexit.register
    def exit_without_teardown() -> None:
        """Freeing each module's objects is wasted work. A failed flush leaves it to the normal exit."""
        if isinstance(exit_code, int):
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(exit_code)

    try:
        yield
    except SystemExit as system_exit:
        exit_code = system_exit.code
        raise
