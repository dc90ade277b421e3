"""The ranker: given some entities, it ranks those of a type by a fitted blend of signals.

Start at `ranker.py`. It and what it imports answer questions with NumPy alone. `fit.py` trains it.
"""
