import { Code } from "@mantine/core";
import { CopyIcon } from "./CopyIcon";

export function Commit({ id }: { id: string }) {
  return (
    <span style={{ whiteSpace: "nowrap" }}>
      <Code title={id}>{id.slice(0, 12)}</Code>
      <CopyIcon text={id} label="the commit's id" style={{ verticalAlign: "middle" }} />
    </span>
  );
}
