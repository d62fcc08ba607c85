"""What the other packages use of this one. Users reach its public names through ``audit``."""

from jaxnoise.judges._blend import assumed
from jaxnoise.judges._evidence import Evidence, seen_as_thumbnails
from jaxnoise.judges._findings import Findings, cautioned, warned
from jaxnoise.judges._judge import judge
from jaxnoise.judges._label_sets import LabelSets
from jaxnoise.judges._labelling import Context, Verdict
from jaxnoise.judges._one_label import OneLabel
from jaxnoise.judges._own_judges import Judge, are_probabilities, listed_judges, opinion
from jaxnoise.judges._panel import Opinion
