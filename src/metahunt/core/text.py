"""Columns of text, alike in pandas 2 and 3."""

import numpy as np
import pandas as pd

# It is `str` in pandas 3. In pandas 2, `str` would turn a gap into the word "None".
TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
