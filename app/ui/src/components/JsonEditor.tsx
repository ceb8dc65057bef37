import { Input } from "@mantine/core";
import { useState } from "react";
import { parseJson, stringifyJson } from "../api/json";
import { CodeEditor } from "./CodeEditor";

type Props = {
  label: string;
  value: unknown;
  /** Gives `undefined` while the text is not JSON. */
  onChange: (value: unknown) => void;
};

export function JsonEditor({ label, value, onChange }: Props) {
  const [typed, setTyped] = useState<{ text: string; value: unknown; error?: string }>();
  const current = typed && typed.value === value ? typed : undefined;

  function change(text: string) {
    try {
      const parsed = parseJson(text);
      setTyped({ text, value: parsed });
      onChange(parsed);
    } catch (error) {
      setTyped({ text, value: undefined, error: `This is not JSON. ${(error as Error).message}` });
      onChange(undefined);
    }
  }

  return (
    <Input.Wrapper label={label} labelElement="div" error={current?.error} errorProps={{ mt: 4 }} miw={0}>
      <CodeEditor
        language="json"
        label={label}
        value={current?.text ?? stringifyJson(value, 2)}
        onChange={change}
        minHeight="96px"
        maxHeight="420px"
      />
    </Input.Wrapper>
  );
}
