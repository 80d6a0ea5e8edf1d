"""The quality counters: what a commit skipped or adjusted, and why."""

from typing import NamedTuple, TypeAlias

# For each counter that is not zero, the items that it counts.
Notes: TypeAlias = dict[str, list[str]]


class Counter(NamedTuple):
    one: str
    many: str
    why: str


COUNTERS = {
    "orphan_entities_filtered": Counter("entity", "entities", "dropped, having no relationship"),
    "relationships_unresolved": Counter("relationship", "", "skipped, since an end means no entity"),
    "relationships_ambiguous": Counter("relationship", "", "skipped, since an end means several entities"),
    "templates_invalid": Counter("template", "", "skipped for an invalid name"),
    "templates_repeated": Counter("template", "", "skipped for a repeated name"),
    "edge_templates_unused": Counter("edge template", "", "skipped, since no relationship has that type"),
    "fields_unknown": Counter("field", "", "skipped as unknown"),
    "fields_invalid": Counter("field", "", "skipped for a bad value"),
    "external_ids_invalid": Counter("external_id", "external_id values", "skipped as a placeholder"),
    "chunk_indexes_invalid": Counter(
        "chunk_index", "chunk_index values", "skipped, since no such chunk is given"
    ),
    "sentences_missing": Counter(
        "sent_ref", "sent_ref values", "kept without a sentence, meaning none given"
    ),
    "entities_joined": Counter("entity", "entities", "joined with an earlier one, as a further citation"),
    "relationships_joined": Counter("relationship", "", "joined with an earlier one, as a further citation"),
    "entities_without_template": Counter("entity", "entities", "given the default template"),
    "required_properties_empty": Counter("required property", "required properties", "left empty"),
    "names_reserved": Counter("name", "", "changed, since kgwork uses it"),
}
