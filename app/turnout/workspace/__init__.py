"""Git workspaces: a checkout for each step, and the branch that follows a run."""

from turnout.workspace.changes import Delivery, commit_message
from turnout.workspace.git import WorkspaceError
from turnout.workspace.places import Place, checked_out
from turnout.workspace.settlement import settle

__all__ = ["Delivery", "Place", "WorkspaceError", "checked_out", "commit_message", "settle"]
