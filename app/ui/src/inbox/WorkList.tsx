import { Accordion, Badge, Box, Code, Group, Paper, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Bot, Inbox } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { api } from "../api/client";
import { stringifyJson } from "../api/json";
import { EmptyState } from "../components/EmptyState";
import { Loaded } from "../components/Loaded";
import { MoreButton } from "../components/MoreButton";
import { Time } from "../components/Time";
import { toolOf, turnOf, useWork, type Work } from "./queries";
import { WorkForm } from "./WorkForm";

const EMPTY = {
  human: (
    <EmptyState icon={Inbox} title="Nothing needs an answer">
      When a run reaches a <Code>human</Code> node, its question shows here.
    </EmptyState>
  ),
  agent: (
    <EmptyState icon={Bot} title="No agent work is on offer">
      Work that no agent has claimed shows here, and you can do it by hand.
    </EmptyState>
  ),
};

function titleOf(work: Work): string {
  const tool = toolOf(work);
  return tool ? `Call ${tool}?` : turnOf(work) ? `${work.node}'s turn` : (work.label ?? work.node);
}

function gistOf(work: Work): string | null {
  const woke = turnOf(work)?.woken_by.at(-1);
  return woke ? `${woke.sender}: ${woke.text}` : toolOf(work) ? stringifyJson(work.input) : work.prompt;
}

export function WorkList({ kind }: { kind: "human" | "agent" }) {
  const list = useWork(kind);
  const work_id = useSearchParams()[0].get("work") ?? "";
  const asked = useQuery({
    queryKey: ["asked work", work_id],
    queryFn: () => api.get("/v1/work/{work_id}", { path: { work_id } }),
    enabled: kind === "human" && work_id !== "",
    gcTime: 0,
  });
  return (
    <Loaded query={asked.isLoading ? { data: undefined, error: null } : list}>
      {({ pages }) => (
        <>
          <Items
            items={pages.flatMap((page) => page.items)}
            asked={kind === "human" ? asked.data : undefined}
            kind={kind}
          />
          <MoreButton query={list} />
        </>
      )}
    </Loaded>
  );
}

function Items({ items, asked, kind }: { items: Work[]; asked?: Work; kind: keyof typeof EMPTY }) {
  // No item opens by itself after an answer, where a second click would land on its button.
  const [opened, setOpened] = useState(asked ?? items[0]);
  // The open item stays when it leaves the list, with whatever has been typed into it.
  const shown = opened && !items.some(({ id }) => id === opened.id) ? [opened, ...items] : items;
  if (!shown.length) return <Paper>{EMPTY[kind]}</Paper>;
  return (
    <Accordion
      variant="separated"
      value={opened?.id ?? null}
      onChange={(id) => setOpened(shown.find((work) => work.id === id))}
      transitionDuration={0}
    >
      {shown.map((work) => (
        <Accordion.Item
          key={work.id}
          value={work.id}
          bg="var(--mantine-color-body)"
          bd="1px solid var(--mantine-color-default-border)"
        >
          <Accordion.Control>
            <Group gap="xs" pr="xs">
              <Text fw={600} size="sm">
                {titleOf(work)}
              </Text>
              <Badge color="gray">{work.workflow.startsWith("tool:") ? "a cell" : work.workflow}</Badge>
              {kind === "human" && work.max_attempts > 1 && (
                <Badge>
                  {work.attempt} of {work.max_attempts} approvals
                </Badge>
              )}
              {work.deadline && (
                <Badge color="yellow">
                  Due <Time at={work.deadline} />
                </Badge>
              )}
            </Group>
            {work.id !== opened?.id && (
              <Box mt={2}>
                <Text size="sm" c="dimmed" truncate>
                  {gistOf(work)?.slice(0, 300)}
                </Text>
              </Box>
            )}
          </Accordion.Control>
          <Accordion.Panel>
            {work.id === opened?.id && <WorkForm work={work} onDone={() => setOpened(undefined)} />}
          </Accordion.Panel>
        </Accordion.Item>
      ))}
    </Accordion>
  );
}
