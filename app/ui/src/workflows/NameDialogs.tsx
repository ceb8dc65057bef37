import { Textarea, TextInput } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { useNavigate } from "react-router";
import { api } from "../api/client";
import { useAction } from "../api/queries";
import { FormDialog } from "../components/FormDialog";
import { editorOf, type Workflow } from "./queries";

type Props = {
  title: string;
  submit: string;
  initial?: string;
  hint?: string;
  act: (name: string) => Promise<{ name: string }>;
  /** By default, the editor opens. */
  onDone?: (name: string) => void;
  onClose: () => void;
  children?: ReactNode;
};

function NameDialog({ initial = "", hint = "", act, onDone, children, ...dialog }: Props) {
  const [typed, setTyped] = useState(initial);
  const navigate = useNavigate();
  const slug = typed.trim().toLowerCase().replace(/\s+/g, "-");
  const action = useAction(() => act(slug), {
    inline: true,
    onSuccess: ({ name }) => (onDone ? onDone(name) : navigate(editorOf(name))),
  });
  return (
    <FormDialog {...dialog} action={action} ready={slug !== ""}>
      <TextInput
        data-autofocus
        label="Name"
        description={
          slug !== typed && slug
            ? `It will be called ${slug}.`
            : `Lower-case letters, digits, - and _. ${hint}`
        }
        value={typed}
        onFocus={({ target }) => target.select()}
        onChange={({ target }) => setTyped(target.value)}
      />
      {children}
    </FormDialog>
  );
}

export function CreateDialog({ onClose }: { onClose: () => void }) {
  const [description, setDescription] = useState("");
  return (
    <NameDialog
      title="New workflow"
      submit="Create"
      act={(name) => api.post("/v1/drafts", { body: { name, description } })}
      onClose={onClose}
    >
      <Textarea
        label="Description"
        autosize
        minRows={2}
        value={description}
        onChange={({ target }) => setDescription(target.value)}
      />
    </NameDialog>
  );
}

export function CloneDialog({
  workflow,
  version,
  onClose,
}: {
  workflow: Workflow;
  version?: number;
  onClose: () => void;
}) {
  const act = (name: string) =>
    api.post("/v1/workflows/{workflow}/clone", { path: { workflow: workflow.id }, body: { name, version } });
  return (
    <NameDialog
      title={`Clone ${workflow.name}${version ? `@${version}` : ""}`}
      submit="Clone"
      initial={`${workflow.name}-copy`}
      act={act}
      onClose={onClose}
    />
  );
}

export function RenameDialog({
  workflow,
  onRenamed,
  onClose,
}: {
  workflow: Workflow;
  onRenamed: (name: string) => void;
  onClose: () => void;
}) {
  return (
    <NameDialog
      title={`Rename ${workflow.name}`}
      submit="Rename"
      initial={workflow.name}
      hint="Versions and runs stay. Change the name in your files and callers too."
      act={(name) =>
        api.patch("/v1/workflows/{workflow}", { path: { workflow: workflow.id }, body: { name } })
      }
      onDone={(name) => {
        onClose();
        onRenamed(name);
      }}
      onClose={onClose}
    />
  );
}
