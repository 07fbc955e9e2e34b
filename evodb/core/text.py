"""Showing users' text and numbers without surprises."""

_LONGEST_LIST = 12
_LONGEST_VALUE = 160


def printable(text: str) -> str:
    """The text with control codes spelt out, so that it can't steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def readable(value: object) -> str:
    """A value for a table cell."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.1f}".removesuffix(".0") if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(readable(item) or 'null' for item in value)}]"
    return printable(str(value))


def readable_setting(value: object) -> str:
    """As `readable`, but a long list gives only its first items and its length."""
    if isinstance(value, list | tuple) and len(value) > _LONGEST_LIST:
        return f"{readable(value[:3]).removesuffix(']')}, … {len(value):,} in all]"
    return readable(value)


def shown(value: object) -> str:
    """A value as one short line of a message."""
    if isinstance(value, int) and value.bit_length() > 256:  # Python refuses to print huge ones
        return "a number of more than 70 digits"
    text = " ".join(repr(value).split())
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def counted(number: int, noun: str) -> str:
    """Such as "1 run" or "1,200 runs"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
