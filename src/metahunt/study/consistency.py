from typing import Any


def check_consistency(study: dict[str, Any], source: str) -> None:
    pass
