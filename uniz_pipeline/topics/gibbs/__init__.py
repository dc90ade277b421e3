"""Collapsed Gibbs sampling of one segment: equations 3, 4 and 5 of the UniZ paper.

`reference` states the equations in plain NumPy; `kernel` is the fast form of the same.
"""

from uniz_pipeline.topics.gibbs.fit import fit_segment
from uniz_pipeline.topics.gibbs.segment_fit import SegmentFit

__all__ = ["SegmentFit", "fit_segment"]
