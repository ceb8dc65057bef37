import { SimpleGrid, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { api, type Schemas } from "../api/client";
import { useAction } from "../api/queries";
import { FormDialog } from "../components/FormDialog";
import type { Run } from "./queries";
import { FIGURES, type Figure, sumOf } from "./spending";

type Props = { run: Run; usage?: Schemas["RunUsage"]; onClose: () => void };
type Limit = keyof Schemas["RaisedLimits"];

/** Text that is no number goes as it is, for the server to read as a duration or to refuse. */
const asGiven = (text: string) => (/^\d*\.?\d+$/.test(text) ? Number(text) : text || undefined);

export default function RetryDialog({ run, usage, onClose }: Props) {
  const [typed, setTyped] = useState<Partial<Record<Limit, string>>>({});
  const limits = Object.fromEntries(
    Object.entries(typed).map(([name, text]) => [name, asGiven(text.trim())]),
  );
  const retry = useAction(
    () => api.post("/v1/runs/{run_id}/retry", { path: { run_id: run.id }, body: { limits } }),
    { inline: true, onSuccess: onClose },
  );
  const standing = (figure: Figure) => {
    const limit = usage?.limits[figure];
    const used = usage?.total.attempts ? sumOf(usage.total, figure) : "none";
    return `Used: ${used}. Limit: ${limit ? FIGURES[figure].write(limit) : "none"}.`;
  };
  const field = (name: Limit, label: string, description: string) => (
    <TextInput
      label={label}
      description={description}
      placeholder="Unchanged"
      value={typed[name] ?? ""}
      onChange={({ target }) => setTyped({ ...typed, [name]: target.value })}
    />
  );
  return (
    <FormDialog title="Retry with higher limits" submit="Retry the run" action={retry} onClose={onClose}>
      <Text size="sm">Each is a new total for the run, not an amount to add.</Text>
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        {field("tokens", "Tokens", standing("tokens"))}
        {field("cost_usd", "Cost in US dollars", standing("cost_usd"))}
        {field("steps", "Steps", "The most in one run.")}
        {field("deadline", "Deadline", "Such as 30m or 2h.")}
      </SimpleGrid>
    </FormDialog>
  );
}
