"""The package's exceptions."""


class Error(RuntimeError):
    """Rushlight refused an argument or a file, or failed to compute."""

    __module__ = "rushlight"


class ExportError(Error, BufferError):
    """A tensor cannot be exported as asked. DLPack's consumers expect a BufferError."""
