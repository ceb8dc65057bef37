import { Textarea, TextInput } from "@mantine/core";
import { useState } from "react";
import { useNavigate } from "react-router";
import { ApiError, api, type Schemas } from "../api/client";
import { useAction } from "../api/queries";
import { FormDialog } from "../components/FormDialog";

type Props = { project?: Schemas["Project"]; onClose: () => void };

async function refuseTaken(project: string): Promise<void> {
  try {
    await api.get("/v1/projects/{project}", { path: { project } });
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return;
    throw error;
  }
  throw new Error(`There is already a project named ${project}.`);
}

export function ProjectDialog({ project, onClose }: Props) {
  const navigate = useNavigate();
  const [name, setName] = useState(project?.name ?? "");
  const [title, setTitle] = useState(project?.title ?? "");
  const [lines, setLines] = useState<string>();
  // Left alone, a goal of several lines stays one goal.
  const goals = lines?.split("\n").filter((line) => line.trim()) ?? project?.goals;
  const save = useAction(
    async () => {
      if (!project) await refuseTaken(name);
      return api.put("/v1/projects/{project}", { path: { project: name }, body: { title, goals } });
    },
    {
      inline: true,
      onSuccess: (saved) => (project ? onClose() : navigate(`/projects/${encodeURIComponent(saved.name)}`)),
    },
  );
  return (
    <FormDialog
      title={project ? "Edit the project" : "New project"}
      submit="Save"
      action={save}
      onClose={onClose}
    >
      {!project && (
        <TextInput
          label="Name"
          required
          data-autofocus
          value={name}
          onChange={({ target }) => setName(target.value.trim())}
        />
      )}
      <TextInput label="Title" value={title} onChange={({ target }) => setTitle(target.value)} />
      <Textarea
        label="Goals"
        description="One on each line."
        autosize
        minRows={3}
        value={lines ?? project?.goals.join("\n") ?? ""}
        onChange={({ target }) => setLines(target.value)}
      />
    </FormDialog>
  );
}
