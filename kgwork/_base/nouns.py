"""What a reader calls each role."""

from kgwork._base.errors import counted

NOUNS = {
    "document": ("document", "documents"),
    "chunk": ("passage", "passages"),
    "entity": ("entity", "entities"),
    "fact": ("fact", "facts"),
    "claim": ("claim", "claims"),
    "community": ("community", "communities"),
    "report": ("community report", "community reports"),
    "template": ("template", "templates"),
}


def some(count: int, role: str) -> str:
    return counted(count, *NOUNS.get(role, ("item", "items")))
