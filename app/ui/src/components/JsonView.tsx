import { useMemo } from "react";
import { stringifyJson } from "../api/json";
import { TextBlock } from "./TextBlock";
import { spellOutUnseen } from "./unseen";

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

/** With `exact`, no character is invisible. */
export function JsonView({ value, label, exact }: { value: unknown; label: string; exact?: boolean }) {
  const text = useMemo(() => (exact ? spellOutUnseen : String)(stringifyJson(value, 2)), [value, exact]);
  return <TextBlock text={text} label={label} decorate={colored} />;
}
