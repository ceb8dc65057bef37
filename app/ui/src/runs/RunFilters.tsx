import { Group, Select, TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import { useNavigate } from "react-router";
import { api } from "../api/client";
import { WorkflowSelect } from "../components/WorkflowSelect";

const STATUSES = ["running", "paused", "completed", "failed", "cancelled"];
const RUN_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

type Props = { search: URLSearchParams; onChange: (name: string, value: string | null) => void };

export function RunFilters({ search, onChange }: Props) {
  const navigate = useNavigate();
  const text = (name: string, label: string, apply = (value: string) => onChange(name, value)) => (
    <TextInput
      key={`${name} ${search.get(name)}`}
      type="search"
      aria-label={label}
      placeholder={label}
      leftSection={<Search size={14} />}
      flex="1 1 160px"
      defaultValue={search.get(name) ?? ""}
      onChange={({ target }) => target.value || onChange(name, null)}
      onKeyDown={({ key, currentTarget }) => key === "Enter" && apply(currentTarget.value.trim())}
    />
  );

  async function findByIdOrKey(value: string) {
    // Clients make keys that look like ids, so only the server can tell which this is.
    const [run] = RUN_ID.test(value)
      ? (await api.get("/v1/runs", { query: { id: [value], values: false } })).items
      : [];
    if (run) await navigate(`/runs/${run.id}`);
    else onChange("key", value);
  }

  return (
    <Group gap="xs" mb="sm">
      <Select
        aria-label="Status"
        placeholder="Any status"
        data={STATUSES}
        clearable
        flex="1 1 160px"
        value={search.get("status")}
        onChange={(value) => onChange("status", value)}
      />
      <WorkflowSelect
        aria-label="Workflow"
        placeholder="Any workflow"
        clearable
        flex="1 1 160px"
        value={search.get("workflow")}
        onChange={(value) => onChange("workflow", value)}
      />
      {text("key", "Run id or key", findByIdOrKey)}
      {text("label", "Label, as name=value")}
    </Group>
  );
}
