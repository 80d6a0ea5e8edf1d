"""A large plan while it is made: most of its repairs and identities are compressed, a page at a time."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import msgspec

from kgwork._base.compression import Compressed, compress, decompress
from kgwork._base.stop import with_checkpoints
from kgwork._plan.repair import Identity, Plan, Repair

PAGE = 1_000
UNPACKED_PAGES = 50  # a repair takes two kilobytes, and packed a thirtieth of that

_decode_identities = msgspec.json.Decoder(dict[int, Identity]).decode
_decode = msgspec.json.Decoder(list[Repair]).decode


class RepairList(Sequence[Repair]):
    """Used as a list, it unpacks for good what it hands out, so that no change to a repair is lost."""

    def __init__(self) -> None:
        self._pages: list[list[Repair] | Compressed] = [[]]
        self._next_to_pack = UNPACKED_PAGES
        self.is_sealed = False  # no repair changes any more, so it need not stay unpacked

    def append(self, repair: Repair) -> None:
        if len(self._unpacked(-1)) == PAGE:
            self._pages.append([])
        self._unpacked(-1).append(repair)

    def pack(self) -> None:
        """For a caller that knows that nobody holds one of the repairs, or a part of one, to change it."""
        while self._next_to_pack < len(self._pages) - 1:
            self._pages[self._next_to_pack] = _packed(self._unpacked(self._next_to_pack))
            self._next_to_pack += 1

    def read(self) -> Iterator[Repair]:
        """Some may be copies, so change none."""
        return chain.from_iterable(map(_opened, with_checkpoints(iter(self._pages))))

    def edit(self) -> Iterator[list[Repair]]:
        """In pages. Each can be changed until the next is taken, and all must be taken."""
        for number, page in with_checkpoints(enumerate(self._pages)):
            self._pages[number] = repairs = _opened(page)
            yield repairs
            if repairs is not page:
                self._pages[number] = _packed(repairs)

    def encoded(self) -> Iterator[bytes]:
        """The pages, as lists in JSON."""
        for page in with_checkpoints(filter(None, self._pages)):
            yield msgspec.json.encode(page) if isinstance(page, list) else decompress(page)

    def __len__(self) -> int:
        return (len(self._pages) - 1) * PAGE + len(self._unpacked(-1))

    def __iter__(self) -> Iterator[Repair]:
        numbers = (number for number, _ in enumerate(self._pages))  # with those that are added meanwhile
        return self.read() if self.is_sealed else chain.from_iterable(map(self._unpacked, numbers))

    def __getitem__(self, place: Any) -> Any:
        if isinstance(found := range(len(self))[place], range):
            return list(map(self.__getitem__, found))
        return self._unpacked(found // PAGE)[found % PAGE]

    def _unpacked(self, number: int) -> list[Repair]:
        self._pages[number] = repairs = _opened(self._pages[number])
        return repairs


def _packed(repairs: list[Repair]) -> Compressed:
    return compress(msgspec.json.encode(repairs))


def _opened(page: list[Repair] | Compressed) -> list[Repair]:
    return page if isinstance(page, list) else _decode(decompress(page))


class Identities(Mapping[int, Identity]):
    """They are added in the order of their nodes, and do not change."""

    def __init__(self, identities: Iterable[Identity]) -> None:
        self._firsts: list[int] = []
        self._pages: list[dict[int, Identity] | Compressed] = []
        self._count, rest = 0, iter(identities)
        while page := {identity.hint: identity for identity in islice(rest, PAGE)}:
            self._firsts.append(next(iter(page)))
            self._pages.append(
                page if len(self._pages) < UNPACKED_PAGES else compress(msgspec.json.encode(page))
            )
            self._count += len(page)
        self._page = lru_cache(UNPACKED_PAGES + 1)(self._open)

    def __getitem__(self, node: int) -> Identity:
        if not (number := bisect_right(self._firsts, node)):
            raise KeyError(node)
        return self._page(number - 1)[node]

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(map(self._page, range(len(self._pages))))

    def __len__(self) -> int:
        return self._count

    def values(self) -> Iterator[Identity]:  # type: ignore[override]
        return chain.from_iterable(self._page(number).values() for number in range(len(self._pages)))

    def _open(self, number: int) -> dict[int, Identity]:
        page = self._pages[number]
        return page if isinstance(page, dict) else _decode_identities(decompress(page))


def unpack(plan: Plan) -> None:
    """For a caller that goes through it many times, or in any order."""
    plan.repairs, plan.nodes = list(plan.repairs), dict(zip(plan.nodes, plan.nodes.values(), strict=True))


def in_pages(repairs: Sequence[Repair]) -> Iterator[bytes]:
    """As lists in JSON. None is empty."""
    if isinstance(repairs, RepairList):
        return repairs.encoded()
    return (msgspec.json.encode(repairs[first : first + PAGE]) for first in range(0, len(repairs), PAGE))


def plan_in_pieces(plan: Plan) -> Iterator[bytes]:
    """Its JSON, which may be too large to hold."""
    identities = zip(plan.nodes, plan.nodes.values(), strict=True)
    of_nodes = map(msgspec.json.encode, iter(lambda: dict(islice(identities, PAGE)), {}))
    paged = {"nodes": (b"{}", of_nodes), "repairs": (b"[]", in_pages(plan.repairs))}
    for place, (name, value) in enumerate(msgspec.structs.asdict(plan).items()):
        yield (b"," if place else b"{") + msgspec.json.encode(name) + b":"
        if name in paged:
            brackets, pages = paged[name]
            yield brackets[:1]
            yield from (b"," * bool(number) + page[1:-1] for number, page in enumerate(pages))
            yield brackets[1:]
        else:
            yield msgspec.json.encode(value)
    yield b"}"
