"""Merges and edits rewrite the `kg://` references that their audit found. Look for those that came since."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from kgwork._apply.journal import Journal
from kgwork._apply.locate import locate
from kgwork._base.stop import with_checkpoints
from kgwork._graph.model import Projection
from kgwork._graph.store import Store, Transaction
from kgwork._plan.key_search import with_their_keys
from kgwork._plan.repair import Group, Plan, Repair
from kgwork._profiles.schema import Profile
from kgwork._provenance.attributes import entities_named
from kgwork._provenance.references import Resolver
from kgwork._snapshot.roles import describer


def late_references(store: Store, plan: Plan, pending: Sequence[Repair], journal: Journal) -> dict[int, str]:
    """For each entity of these repairs that has gained a reference, the name of a node that holds one."""
    groups = [plan.groups[place] for place in {repair.merge.group for repair in pending if repair.merge}]
    edits = (r.edit for r in pending if r.edit and r.edit.whole and not r.edit.division)
    groups += [Group(dict.fromkeys(edit.entities, 0), [], [], edit.holders, edit.cited, {}) for edit in edits]
    if not groups or not plan.profile.attribute_prefix:
        return {}
    now, identities = journal.effects.now, {**plan.nodes, **journal.nodes}
    members = [(member, group) for group in groups for member in group.checksums]
    keys = {member: str(identities[member].key) for member, _ in members if identities[member].twins}
    resolver = Resolver((), [*keys.values(), *(key for group in groups for key in group.cited)])
    known = {now(holder) for group in groups for holder in group.holders} - journal.effects.deleted_nodes
    with store.read() as transaction:
        holders = _holders(transaction, plan.profile, resolver, set(keys.values()))
        keyed = {name: identities[name] for name in known if not identities[name].signature}
        located = locate(
            transaction,
            {name: identities[name] for name in known},
            with_their_keys(transaction, keyed),
            plan.naming,
            strictly=(),
        )
    late: dict[int, str] = {}
    for member, group in members:
        if found := holders.get(keys.get(member, "")):
            expected = {node for holder in group.holders for node in located.get(now(holder), ())}
            late |= {now(member): found[node] for node in found.keys() - expected}
    return late


def _holders(
    transaction: Transaction, profile: Profile, resolver: Resolver, keys: Collection[str]
) -> dict[str, dict[int, str]]:
    """For each of these keys, the id and the name of each entity whose attributes refer to it."""
    spec, prefix = profile.nodes["entity"], profile.attribute_prefix or ""
    shaping = {name for role in profile.nodes.values() for name in (*role.has, *role.lacks)}
    wanted = Projection(frozenset([*spec.key, *spec.name]), prefix, noted=frozenset(shaping))
    holders: dict[str, dict[int, str]] = defaultdict(dict)
    for page in with_checkpoints(transaction.scan_nodes(wanted)):
        describe = describer(profile, {label for node in page for label in node.labels})
        for node in page:
            role, *_, name, _ = describe(node.id, node.labels, node.properties, False)
            for key in entities_named(node.properties, prefix, resolver) if role == "entity" else ():
                if key in keys:
                    holders[key][node.id] = name
    return holders
