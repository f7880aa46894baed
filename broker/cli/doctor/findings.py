"""A check returns what it found, raises Caution if the broker works with a drawback, or else fails."""


class Caution(Exception):
    pass
