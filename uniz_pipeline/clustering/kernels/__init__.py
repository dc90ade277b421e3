"""The inner loops of MCL, which only `native` imports, and only to compile them.

A kernel allocates nothing and checks no index. Indices in hot loops are unsigned, which spares
Numba a test for negative ones.
"""
