import { Group, Text, UnstyledButton } from "@mantine/core";
import { CircleAlert, CircleCheck } from "lucide-react";
import type { DraftProblem } from "./context";

export function Problems({
  problems,
  onOpen,
}: {
  problems: DraftProblem[];
  onOpen: (problem: DraftProblem) => void;
}) {
  return (
    <section className="editor-problems" aria-label="Problems">
      {problems.length === 0 && (
        <Group gap={8} px="sm" py={6}>
          <CircleCheck size={14} color="var(--mantine-color-teal-light-color)" />
          <Text size="xs" c="dimmed">
            No problems
          </Text>
        </Group>
      )}
      {problems.map((problem) => (
        <UnstyledButton
          key={`${problem.path} ${problem.message}`}
          className="editor-choice"
          display="block"
          w="100%"
          px="sm"
          py={6}
          onClick={() => onOpen(problem)}
        >
          <Group gap={8} wrap="nowrap">
            <CircleAlert size={14} color="var(--mantine-color-red-light-color)" style={{ flexShrink: 0 }} />
            <Text size="xs" flex={1} miw={0}>
              {problem.message}
            </Text>
            {problem.line && (
              <Text size="xs" c="dimmed">
                line {problem.line}
              </Text>
            )}
          </Group>
        </UnstyledButton>
      ))}
    </section>
  );
}
