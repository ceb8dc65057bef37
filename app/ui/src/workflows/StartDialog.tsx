import { Modal, Text } from "@mantine/core";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, newKey } from "../api/client";
import { isObject, stringifyJson } from "../api/json";
import { useAction } from "../api/queries";
import { ContractForm, emptyValue } from "../components/ContractForm";
import { ErrorAlert } from "../components/ErrorAlert";
import { FormDialog } from "../components/FormDialog";
import { useWorkflow, type Workflow } from "./queries";

/** Starts the latest version. */
export function StartDialog({ workflow, onClose }: { workflow: string; onClose: () => void }) {
  const { data, error } = useWorkflow(workflow);
  if (data) return <StartForm workflow={data} onClose={onClose} />;
  return (
    error && (
      <Modal opened title="Start a run" onClose={onClose}>
        <ErrorAlert error={error} />
      </Modal>
    )
  );
}

function StartForm({ workflow, onClose }: { workflow: Workflow; onClose: () => void }) {
  const { id, name, version, definition, has_draft } = workflow;
  const schema = isObject(definition) ? definition.input_schema : undefined;
  const [input, setInput] = useState(() => emptyValue(schema));
  // Sending the same input again, after an answer was lost, finds the first run.
  const [keys] = useState(() => new Map<string, string>());
  const navigate = useNavigate();

  function send() {
    const request = stringifyJson([version, input]);
    const key = keys.get(request) ?? newKey();
    keys.set(request, key);
    return api.post("/v1/runs", { body: { workflow: id, version, input, key } });
  }

  const start = useAction(send, { inline: true, onSuccess: (run) => navigate(`/runs/${run.id}`) });
  return (
    <FormDialog
      title={`Start ${name}`}
      submit="Start run"
      size={schema ? 860 : undefined}
      action={start}
      ready={input !== undefined}
      onClose={onClose}
    >
      <Text size="sm" c="dimmed">
        This runs version {version}
        {has_draft && ", without the draft's changes"}.
      </Text>
      <ContractForm label="Input" schema={schema} value={input} onChange={setInput} />
    </FormDialog>
  );
}
