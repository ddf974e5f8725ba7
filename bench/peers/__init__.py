"""The comparisons of run.py. Each takes a number of seeds and yields rows of the table.

The peers' own side of each is in programs/.
"""
