"""Workflow files as the commands use them: publishing children first, and the examples."""

from pathlib import Path

from turnout.client import Client
from turnout.files import WorkflowFiles, data_files
from turnout.settings import shipped
from turnout.wire import Document, Published


class Bundle(WorkflowFiles):
    def publish(self, client: Client) -> list[Published]:
        """In one transaction, so a refusal leaves every workflow as it was."""
        from turnout.definition.reading.edits import text_of

        return client.publish_all(Document(text_of(file.content), str(file.path)) for file in self.files)


def examples() -> dict[str, Path]:
    """The workflows that ship with Turnout, by name."""
    return {path.stem: path for path in data_files(shipped("workflows"))}
