"""The package's exceptions. The binding raises them too, so this module imports nothing."""


class DeviceError(RuntimeError):
    """There is no CUDA in this build, no driver or no GPU, or the GPU failed."""

    __module__ = "nearz"


class DeviceMemoryError(MemoryError):
    """Memory ran out in a call that uses a GPU. The message says whose memory."""

    __module__ = "nearz"


class RowError(ValueError):
    """A bad value in one row of an input. The message is "<input>: row <row> <detail>".

    `input` names the argument, such as "points" or "queries". `column` is None unless the fault
    lies in one column.
    """

    __module__ = "nearz"

    def __init__(self, input: str, row: int, detail: str, column: int | None = None) -> None:
        self.input, self.row, self.detail = input, int(row), detail
        self.column = None if column is None else int(column)
        super().__init__(f"{input}: row {row} {detail}")

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.input, self.row, self.detail, self.column), vars(self)
