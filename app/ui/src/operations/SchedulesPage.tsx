import { Badge, Box, Button, Code, Group, Paper, Stack, Text, Title } from "@mantine/core";
import { useInfiniteQuery } from "@tanstack/react-query";
import { CalendarClock } from "lucide-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, type Schemas } from "../api/client";
import { useMay } from "../api/me";
import { paged, useAction } from "../api/queries";
import { confirmFirst } from "../components/confirm";
import { EmptyState } from "../components/EmptyState";
import { Loaded } from "../components/Loaded";
import { MoreButton } from "../components/MoreButton";
import { PageHeader } from "../components/PageHeader";
import { Time } from "../components/Time";
import { ScheduleDialog } from "./ScheduleDialog";

type Schedule = Schemas["Schedule"];
const TICK_COLORS = { started: "teal", skipped: "gray", missed: "yellow", failed: "red" };

export function Component() {
  const admin = useMay("admin");
  const [editing, setEditing] = useState<{ schedule?: Schedule }>();
  const list = useInfiniteQuery({
    ...paged,
    queryKey: ["schedules"],
    queryFn: ({ pageParam: cursor }) => api.get("/v1/schedules", { query: { cursor } }),
    refetchInterval: 5000,
  });
  return (
    <Box maw={1040}>
      <PageHeader title="Schedules" description="Runs that start at set times.">
        {admin && <Button onClick={() => setEditing({})}>New schedule</Button>}
      </PageHeader>
      <Loaded query={list}>
        {({ pages }) => (
          <Stack gap="sm">
            {pages
              .flatMap((page) => page.items)
              .map((schedule) => (
                <Card key={schedule.name} schedule={schedule} onEdit={() => setEditing({ schedule })} />
              ))}
            {!pages[0]?.items.length && (
              <Paper>
                <EmptyState icon={CalendarClock} title="No schedules yet">
                  {admin ? "Choose New schedule" : "Ask an admin"} to start a workflow every hour, each
                  weekday morning, or on any cron line.
                </EmptyState>
              </Paper>
            )}
            <MoreButton query={list} />
          </Stack>
        )}
      </Loaded>
      {editing && <ScheduleDialog {...editing} onClose={() => setEditing(undefined)} />}
    </Box>
  );
}

function Card({ schedule, onEdit }: { schedule: Schedule; onEdit: () => void }) {
  const {
    name,
    paused,
    next_times: [next],
  } = schedule;
  const path = { name };
  const toggle = useAction(() => api.post(`/v1/schedules/{name}/${paused ? "resume" : "pause"}`, { path }));
  const remove = useAction(() => api.delete("/v1/schedules/{name}", { path }), { done: `Deleted ${name}.` });
  return (
    <Paper p="md" component="section" aria-label={name}>
      <Group align="flex-start">
        <Stack gap={4} flex="1 1 280px" miw={0}>
          <Group gap="xs">
            <Title order={2}>{name}</Title>
            {paused ? (
              <Badge color="yellow">Paused</Badge>
            ) : (
              next && (
                <Badge>
                  Due <Time at={next} />
                </Badge>
              )
            )}
          </Group>
          <Text size="sm">
            Starts <b>{schedule.task ?? schedule.workflow}</b>. {schedule.description}
          </Text>
          <Text size="sm" c="dimmed">
            <Code>{schedule.cron}</Code> {schedule.timezone}
          </Text>
          <Group gap={6}>
            {schedule.recent.slice(0, 5).map(({ at, outcome, run_id, message }) => (
              <Badge
                key={at}
                color={TICK_COLORS[outcome]}
                title={message ?? undefined}
                renderRoot={(props) =>
                  run_id ? <Link to={`/runs/${run_id}`} {...props} /> : <span {...props} />
                }
              >
                {outcome} <Time at={at} />
              </Badge>
            ))}
          </Group>
        </Stack>
        {useMay("admin") && (
          <Group gap="xs">
            <Button variant="default" size="xs" onClick={() => toggle.mutate()}>
              {paused ? "Resume" : "Pause"}
            </Button>
            <Button variant="default" size="xs" onClick={onEdit}>
              Edit
            </Button>
            <Button
              variant="default"
              size="xs"
              onClick={() =>
                confirmFirst(
                  `Delete ${name}?`,
                  "It starts no more runs. Those that it started are kept.",
                  "Delete it",
                  remove.mutate,
                )
              }
            >
              Delete
            </Button>
          </Group>
        )}
      </Group>
    </Paper>
  );
}
