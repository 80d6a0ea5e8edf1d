"""The picture of an entity among its neighbours."""

from kgwork._api.exploring import Exploration
from kgwork._workbench.finding_rows import Visit
from kgwork._workbench.picture.entities import Picture


class Neighbourhood:
    """It is drawn once it is in view, so that the dashboard opens without waiting for it."""

    def __init__(self, exploration: Exploration, visit: Visit) -> None:
        self._picture = Picture(exploration, visit, lambda event, _: self._come_into_view())
        self._entity: int | None = None
        self._is_in_view = False
        self.widget = self._picture.widget

    def open(self, entity: int) -> None:
        self._entity = entity
        if self._is_in_view:
            self._picture.show_around(entity)

    def _come_into_view(self) -> None:
        if not self._is_in_view:
            self._is_in_view = True
            if self._entity is not None:
                self.open(self._entity)
