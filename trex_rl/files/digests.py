"""Short names for content."""

import hashlib
import json
from typing import Any


def digest(value: Any, size: int = 8) -> str:
    content = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:size]
