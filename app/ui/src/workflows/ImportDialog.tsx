import { FileInput, Text, TextInput } from "@mantine/core";
import { FileUp } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api } from "../api/client";
import { useAction } from "../api/queries";
import { FormDialog } from "../components/FormDialog";
import { editorOf, pageOf } from "./queries";

function isExport(text: string): boolean {
  try {
    return Object.hasOwn(JSON.parse(text), "turnout_export");
  } catch {
    return false;
  }
}

/** Gives the page to open. */
async function bringIn(file: File, name: string): Promise<string> {
  const text = await file.text();
  if (text.includes("\ufffd")) throw new Error(`${file.name} is not UTF-8 text. Save it as UTF-8.`);
  if (!isExport(text)) {
    return editorOf((await api.post("/v1/drafts", { body: { content: text, name: name || null } })).name);
  }
  if (name) throw new Error("An export keeps its names. Import it, then rename or clone the workflow.");
  const { items } = await api.post("/v1/imports", { text });
  return pageOf(items.at(-1)?.name ?? "");
}

export function ImportDialog({ onClose }: { onClose: () => void }) {
  const [file, setFile] = useState<File | null>(null);
  const [name, setName] = useState("");
  const navigate = useNavigate();
  const action = useAction(() => bringIn(file as File, name.trim()), {
    inline: true,
    done: "Imported.",
    onSuccess: (page) => navigate(page),
  });
  return (
    <FormDialog title="Import" submit="Import" action={action} ready={file !== null} onClose={onClose}>
      <Text size="sm">
        A workflow file, in YAML or JSON, becomes a draft. An export from Turnout brings its versions and
        children, already published.
      </Text>
      <FileInput
        label="File"
        placeholder="Choose a file"
        accept=".yaml,.yml,.json"
        leftSection={<FileUp size={16} />}
        value={file}
        onChange={setFile}
      />
      <TextInput
        label="Name"
        placeholder="The name in the file"
        value={name}
        onChange={({ target }) => setName(target.value)}
      />
    </FormDialog>
  );
}
