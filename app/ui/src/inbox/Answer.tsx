import { Button, Group } from "@mantine/core";
import { useMemo, useState } from "react";
import { isObject } from "../api/json";
import { ContractForm, emptyValue } from "../components/ContractForm";
import { ErrorAlert } from "../components/ErrorAlert";
import { type AnswerProps, useAnswer } from "./answering";
import { toolOf, type Work } from "./queries";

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

/** A form made from the contract, and a button for each outcome. */
export function Answer({ work, onDone }: AnswerProps) {
  const schema = useMemo(() => fieldsOf(work), [work]);
  const [value, setValue] = useState(() => emptyValue(schema));
  const send = useAnswer({ work, onDone });
  const ready = work.outcomes.length ? isObject(value) : value !== undefined;
  return (
    <>
      {!toolOf(work) && <ContractForm schema={schema} value={value} onChange={setValue} label="Answer" />}
      <ErrorAlert error={send.error} />
      <Group gap="xs">
        {(work.outcomes.length ? work.outcomes : [null]).map((outcome, index) => (
          <Button
            key={outcome}
            variant={index ? "default" : "filled"}
            disabled={!ready || send.isPending}
            onClick={() => send.mutate(outcome === null ? value : { ...(value as object), outcome })}
          >
            {inWords(outcome ?? "submit")}
          </Button>
        ))}
      </Group>
    </>
  );
}
