import { useMemo } from "react";
import { stringifyJson } from "../api/json";
import { TextBlock } from "./TextBlock";

const TOKEN = /("(?:[^"\\]|\\.)*":?|-?\d[\d.e+-]*|true|false|null)/;

function colorOf(token: string): string {
  const name = token.endsWith(":") ? "indigo" : token.startsWith('"') ? "teal" : "yellow";
  return `var(--mantine-color-${name}-light-color)`;
}

function colored(text: string) {
  return text.split(TOKEN).map((part, index) =>
    index % 2 ? (
      // biome-ignore lint/suspicious/noArrayIndexKey: a token has no identity but its place.
      <span key={index} style={{ color: colorOf(part) }}>
        {part}
      </span>
    ) : (
      part
    ),
  );
}

export function JsonView({ value, label }: { value: unknown; label: string }) {
  const text = useMemo(() => stringifyJson(value, 2), [value]);
  return <TextBlock text={text} label={label} decorate={colored} />;
}
