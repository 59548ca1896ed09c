"""Names for the array types that pass between stages."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Pixels = NDArray[Any]  # HW3 or NHW3, RGB, uint8
type Points = NDArray[Any]  # (..., 2) as x, y; pixel centres are at whole numbers
type Matrix = NDArray[Any]  # 2x3, affine
type Numbers = Any  # an array or a tensor, for code that uses operators alone
