def retrieved(context: str, reference: str) -> bool:
    """Whether this side's own passages hold the fact."""
    return reference.lower() in context.lower()


def answered(response: str, reference: str) -> bool:
    return reference.lower() in response.lower()
