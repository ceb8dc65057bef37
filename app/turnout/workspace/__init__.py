"""Git workspaces: a checkout for each step, and the branch that follows a run."""

from turnout.workspace.changes import Delivery
from turnout.workspace.git import WorkspaceError
from turnout.workspace.places import Place, checked_out
from turnout.workspace.settling import settle

__all__ = ["Delivery", "Place", "WorkspaceError", "checked_out", "settle"]
