"""The two sets of rules by which references are judged."""

from typing import TypeAlias

from kgwork._rules.links.evidence import LinkEvidence, read_link_evidence
from kgwork._rules.support.evidence import SupportEvidence, read_support_evidence
from kgwork._snapshot.snapshot import GraphSnapshot

Evidence: TypeAlias = LinkEvidence | SupportEvidence


def read_evidence(snapshot: GraphSnapshot) -> Evidence:
    return (read_link_evidence if snapshot.profile.rules == "links" else read_support_evidence)(snapshot)
