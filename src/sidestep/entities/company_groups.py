"""Conservative grouping of rows by company: rows that a summary keeps apart are merged if they share any alias."""

from functools import lru_cache

from sidestep.entities.company_resolution import get_company_ids
from sidestep.entities.normalization import normalize_company, normalize_identifier, normalize_ticker
from sidestep.records import Pair
from sidestep.tables.cell_parsing import is_missing

_CALL_PREFIX = "call:"


class CompanyGroups:
    """A union-find structure that merges rows with a common company id, ticker, company name or call id."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def add_pair(self, pair: Pair) -> str | None:
        """Merge the aliases of `pair` and return their root, or None if it has no aliases.

        The root is a call id only if the merged set has no company alias.
        """
        aliases = [*get_company_ids(pair), *_build_aliases(pair.ticker, pair.company, pair.call_id)]
        if not (roots := set(map(self.find_root, aliases))):
            return None
        root = min(roots, key=lambda name: (not is_company(name), name))
        self._parents.update(dict.fromkeys([*roots, *aliases], root))
        return root

    def find_root(self, name: str) -> str:
        """Return the root of the union-find set that contains the alias `name`, or `name` if it is unknown."""
        while (parent := self._parents.get(name, name)) != name:
            name = parent
        return name


def is_company(name: str | None) -> bool:
    """Return whether `name` is a company alias rather than a call id."""
    return name is not None and not name.startswith(_CALL_PREFIX)


@lru_cache(maxsize=4_096)
def _build_aliases(ticker: str | None, company: str | None, call_id: str | None) -> list[str]:
    call_id = None if is_missing(call_id or "") else call_id
    names = {"ticker:": normalize_ticker(ticker), "company:": normalize_company(company), _CALL_PREFIX: call_id}
    return [prefix + key for prefix, name in names.items() if (key := normalize_identifier(name))]
