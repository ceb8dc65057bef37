import { Anchor, Button, Divider, Group, Stack, Text } from "@mantine/core";
import { useMemo, useState } from "react";
import { Link } from "react-router";
import { api, newKey } from "../api/client";
import { isObject } from "../api/json";
import { useMay, useMe } from "../api/me";
import { useAction } from "../api/queries";
import { ContractForm, emptyValue } from "../components/ContractForm";
import { ErrorAlert } from "../components/ErrorAlert";
import { JsonView } from "../components/JsonView";
import { Markdown } from "../components/Markdown";
import type { Work } from "./queries";

type Props = { work: Work; onDone: () => void };

export function WorkForm({ work, onDone }: Props) {
  const role = work.kind === "human" ? "approver" : "agent";
  const may = useMay(role);
  const { tools = [], skills = [], fresh, instructions } = work.context;
  const needs = [
    ...tools.map((tool) => `the tool ${tool}`),
    ...skills.map((skill) => `the skill ${skill}`),
    ...(fresh ? ["a fresh context"] : []),
  ];
  return (
    <Stack gap="sm">
      <Markdown>{[work.prompt, instructions].filter(Boolean).join("\n\n")}</Markdown>
      <div>
        <Group justify="space-between" mb={4}>
          <Text size="xs" fw={600} c="dimmed">
            Input
          </Text>
          <Anchor component={Link} to={`/runs/${work.root_id}`} size="xs">
            See the run
          </Anchor>
        </Group>
        <JsonView value={work.input} label="Input" />
      </div>
      <Divider />
      {needs.length ? (
        <Text size="sm" c="dimmed">
          This needs an agent with {needs.join(", ")}.
        </Text>
      ) : may ? (
        <Answer work={work} onDone={onDone} />
      ) : (
        <Text size="sm" c="dimmed">
          To answer, sign in with a token that has the role {role}.
        </Text>
      )}
    </Stack>
  );
}

/** The contract, less the outcome, which the buttons give. */
function fieldsOf({ output_schema: schema, outcomes }: Work): unknown {
  if (!outcomes.length || !isObject(schema) || !isObject(schema.properties)) return schema;
  const { outcome: _, ...properties } = schema.properties;
  const required = Array.isArray(schema.required) ? schema.required.filter((name) => name !== "outcome") : [];
  return { ...schema, properties, required };
}

function inWords(outcome: string): string {
  return outcome.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
}

function Answer({ work, onDone }: Props) {
  const { owner } = useMe();
  const schema = useMemo(() => fieldsOf(work), [work]);
  const [value, setValue] = useState(() => emptyValue(schema));
  const [key] = useState(newKey);
  const send = useAction(
    async (outcome: string | null) => {
      const path = { work_id: work.id };
      const output = outcome === null ? value : { ...(value as object), outcome };
      if (work.kind === "human") return api.post("/v1/work/{work_id}/answer", { path, body: { output } });
      // Claimed only now, so that reading it holds up no agent. After a refused result, the key gives the same claim.
      const { token } = await api.post("/v1/work/{work_id}/claim", { path, body: { worker: owner, key } });
      return api.post("/v1/work/{work_id}/result", { path, body: { token, output } });
    },
    { inline: true, done: "Your answer is recorded.", onSuccess: onDone },
  );
  const ready = work.outcomes.length ? isObject(value) : value !== undefined;
  return (
    <>
      <ContractForm schema={schema} value={value} onChange={setValue} label="Answer" />
      <ErrorAlert error={send.error} />
      <Group gap="xs">
        {(work.outcomes.length ? work.outcomes : [null]).map((outcome, index) => (
          <Button
            key={outcome}
            variant={index ? "default" : "filled"}
            disabled={!ready || send.isPending}
            onClick={() => send.mutate(outcome)}
          >
            {inWords(outcome ?? "submit")}
          </Button>
        ))}
      </Group>
    </>
  );
}
