import os

# Small matrices gain nothing from threads, and the tests run in parallel.
os.environ.setdefault("OMP_NUM_THREADS", "1")
