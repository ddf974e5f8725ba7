"""Whole questions: are these tests dependent, and how many subjects does a study need?"""
