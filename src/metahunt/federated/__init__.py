"""A study run without pooling rows: a protocol goes out, and summaries come back."""
