"""Names for the arrays that pass between the parts."""

from collections.abc import Mapping

from numpy import ndarray

Array = ndarray
Images = Mapping[str, Array]
"""RGB pictures of shape (height, width, 3) and type uint8, by camera name."""
