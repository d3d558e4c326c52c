"""The failure that the stack's commands report."""


class StackError(Exception):
    """Something that the operator can put right. The message is one line, and names the cause."""
