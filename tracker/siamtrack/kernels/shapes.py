"""The shape rules that both sets of kernels follow."""

from collections.abc import Sequence

FLAT = 1e-9  # a window or kernel with less than this share of its energy left has no pattern


def output_shape(
    search: Sequence[int], kernel: Sequence[int], same: bool, depthwise: bool = False
) -> tuple[int, ...]:
    """Raises for shapes that do not fit, since compiled code checks no bounds."""
    if len(search) != 4 or len(kernel) != 4 or search[3] != kernel[3] or 0 in kernel:
        raise ValueError(f"a kernel of shape {kernel} does not fit a map of shape {search}")
    if search[0] % kernel[0]:
        raise ValueError(f"{kernel[0]} kernels cannot be shared among {search[0]} maps")
    height, width = search[1:3] if same else (search[1] - kernel[1] + 1, search[2] - kernel[2] + 1)
    if height < 1 or width < 1:
        raise ValueError(f"a kernel of shape {kernel} is larger than a map of shape {search}")
    return (search[0], height, width, search[3]) if depthwise else (search[0], height, width)
