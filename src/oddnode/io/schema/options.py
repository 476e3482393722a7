"""The roles that the options of `read_graph` state."""

from dataclasses import dataclass, field

from oddnode.errors import OddnodeError, unknown
from oddnode.io.schema import names
from oddnode.io.schema.roles import Roles


@dataclass
class Options:
    """What `read_graph` is told about columns. Each name counts in every table that has it."""

    label: str | None = None
    ignore: tuple[str, ...] = ()
    link_on: tuple[str, ...] = ()
    directed: bool = False
    bipartite: bool | None = None
    encoding: str | None = None
    id_column: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    type_column: str | None = None
    name_column: str | None = None
    time_column: str | None = None
    amount_column: str | None = None
    currency_column: str | None = None
    event_id_column: str | None = None
    event_label: str | None = None
    edge_columns: list[str] = field(default_factory=list, init=False)  # all that were seen so far
    node_columns: list[str] = field(default_factory=list, init=False)

    def state_for_edges(self, roles: Roles) -> None:
        self.edge_columns += roles.table.columns
        if self.directed and roles.table.oriented:
            roles.entry.directed = True
        if self.bipartite is not None:
            roles.entry.source_type = roles.entry.target_type = None
        for role in ("source", "target", "time", "amount", "currency"):
            self._state(roles, getattr(self, f"{role}_column"), role)
        self._state(roles, self.event_id_column, "id")
        self._state_label(roles, self.event_label)
        self._state_lists(roles)
        of_nodes, _ = _label_in(self.label, roles.table.columns)
        for at in set(roles.table.matches(of_nodes or "")).intersection(roles.free):
            roles.leave_out(at, "a label")

    def state_for_nodes(self, roles: Roles) -> None:
        table, entry = roles.table, roles.entry
        self.node_columns += table.columns
        self._state(roles, self.id_column, "id")
        self._state_label(roles, self.label)
        self._state_lists(roles)
        for key in ("type_column", "name_column", "time_column"):
            if (name := getattr(self, key)) and table.matches(name):
                setattr(entry, key, table.columns[at := table.find(name)])
                if key != "time_column" and at not in roles.of:
                    roles.leave_out(at, "")

    def named_in(self, rows: str) -> tuple[str, ...]:
        """The names that may stand in the header of a table of edges, or of nodes."""
        of_edges = (
            self.source_column,
            self.target_column,
            self.time_column,
            self.amount_column,
            self.event_id_column,
        )
        of_nodes = self.id_column, self.label, self.type_column, self.name_column
        return tuple(filter(None, (*(of_edges if rows == "edge" else of_nodes), *self.link_on)))

    def check_all_used(self) -> None:
        """Refuse the name of a column that no table has."""
        edges, nodes = self.edge_columns, self.node_columns
        label, _ = _label_in(self.label, nodes)
        if label and not names.matching(label, nodes) and names.matching(label, edges):
            raise OddnodeError(
                f"The column {label!r} labels edges, and --label is of nodes. "
                "Give it as --event-label, or put it in a node table."
            )
        wanted = [
            ("label column of the nodes:", label, nodes),
            *(("column to ignore:", name, nodes + edges) for name in self.ignore),
            *(("column to link on:", name, nodes + edges) for name in self.link_on),
            ("label column of the edges:", _label_in(self.event_label, edges)[0], edges),
            ("event id column:", self.event_id_column, edges),
            ("currency column of the edges:", self.currency_column, edges),
            ("time column:", self.time_column, nodes + edges),
            ("amount column of the edges:", self.amount_column, edges),
            ("source column of the edges:", self.source_column, edges),
            ("target column of the edges:", self.target_column, edges),
            ("id column of the nodes:", self.id_column, nodes),
            ("type column of the nodes:", self.type_column, nodes),
            ("name column of the nodes:", self.name_column, nodes),
        ]
        for what, name, columns in wanted:
            if name and not names.matching(name, columns):
                raise unknown(what, name, dict.fromkeys(filter(None, columns)))

    def _state_label(self, roles: Roles, given: str | None) -> None:
        label, anomalous = _label_in(given, roles.table.columns)
        if label and roles.table.matches(label):
            self._state(roles, label, "label")
            roles.entry.anomalous = anomalous or roles.entry.anomalous

    def _state_lists(self, roles: Roles) -> None:
        for name in self.link_on:
            self._state(roles, name, "link")
        for name in self.ignore:
            for at in roles.table.matches(name):
                if at not in roles.of or at in roles.described:
                    roles.overrule(at, "ignore")

    @staticmethod
    def _state(roles: Roles, name: str | None, role: str) -> None:
        if name and roles.table.matches(name):
            roles.overrule(roles.table.find(name), role)


def _label_in(label: str | None, columns: list[str]) -> tuple[str | None, str | None]:
    """The label's name and, if it is written like "class=1", its anomalous value."""
    if not label or "=" not in label or label in columns:
        return label, None
    name, _, anomalous = label.rpartition("=")
    return name.strip(), anomalous.strip()
