import { Alert, Code, List } from "@mantine/core";
import { CircleAlert } from "lucide-react";
import { ApiError } from "../api/client";

/** A refusal, with each place that is wrong. With no error it shows nothing. */
export function ErrorAlert({ error }: { error: Error | null | undefined }) {
  if (!error) return null;
  const problems = error instanceof ApiError ? error.problems : [];
  return (
    <Alert color="red" icon={<CircleAlert size={18} />}>
      {error.message}
      <List size="sm">
        {problems.map(({ line, path, message }) => (
          <List.Item key={`${line} ${path} ${message}`}>
            <Code>{line ? `line ${line}` : (path ?? "$")}</Code> {message}
          </List.Item>
        ))}
      </List>
    </Alert>
  );
}
