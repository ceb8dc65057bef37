import { Anchor, Badge, Box, Button, Code, Group, Paper, Table, Text } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Activity, SearchX } from "lucide-react";
import { Link, useSearchParams } from "react-router";
import { api } from "../api/client";
import { useMay } from "../api/me";
import { EmptyState } from "../components/EmptyState";
import { Loaded } from "../components/Loaded";
import { PageHeader } from "../components/PageHeader";
import { StatusBadge } from "../components/Status";
import { Elapsed, Time } from "../components/Time";
import { type Run, shortId } from "./queries";
import { RunFilters } from "./RunFilters";
import { standing } from "./Standing";

export function Component() {
  const [search, setSearch] = useSearchParams();
  const given = (name: string) => search.get(name) || undefined;
  const query = {
    status: given("status") as Run["status"] | undefined,
    workflow: given("workflow"),
    key: given("key"),
    label: search.getAll("label"),
    cursor: given("cursor"),
  };
  const runs = useQuery({
    queryKey: ["runs", query],
    queryFn: ({ signal }) => api.get("/v1/runs", { query: { ...query, values: false, limit: 30 }, signal }),
    refetchInterval: 1500,
    placeholderData: keepPreviousData,
  });

  function change(name: string, value?: string | null) {
    const next = new URLSearchParams(search);
    next.delete("cursor");
    if (value) next.set(name, value);
    else next.delete(name);
    setSearch(next);
  }

  return (
    <>
      <PageHeader title="Runs" description="Newest first. The list keeps itself up to date.">
        {useMay("app", "agent") && (
          <Button component={Link} to="/workflows" variant="default">
            Start a workflow
          </Button>
        )}
      </PageHeader>
      <RunFilters search={search} onChange={change} />
      <Loaded query={runs}>
        {({ items, next_cursor }) => (
          <>
            <Paper>{items.length ? <RunTable runs={items} /> : <NoRuns filtered={search.size > 0} />}</Paper>
            <Group justify="flex-end" mt="sm" gap="xs">
              {query.cursor && (
                <Button variant="default" size="xs" onClick={() => change("cursor")}>
                  Newest
                </Button>
              )}
              {next_cursor && (
                <Button variant="default" size="xs" onClick={() => change("cursor", next_cursor)}>
                  Older
                </Button>
              )}
            </Group>
          </>
        )}
      </Loaded>
    </>
  );
}

function NoRuns({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <EmptyState
      icon={SearchX}
      title="No run matches"
      action={
        <Button component={Link} to="/runs" variant="default">
          Clear the filters
        </Button>
      }
    />
  ) : (
    <EmptyState
      icon={Activity}
      title="No runs yet"
      action={
        <Button component={Link} to="/workflows">
          Go to the workflows
        </Button>
      }
    >
      Start a workflow from its page, or from a terminal with <Code>turnout run FILE</Code>. It shows here at
      once.
    </EmptyState>
  );
}

function RunTable({ runs }: { runs: Run[] }) {
  return (
    <Table highlightOnHover layout="fixed" verticalSpacing="xs" horizontalSpacing="sm">
      <Table.Thead>
        <Table.Tr>
          <Table.Th w={122}>Status</Table.Th>
          <Table.Th w={{ md: "32%" }}>Run</Table.Th>
          <Table.Th visibleFrom="md">Where it stands</Table.Th>
          <Table.Th w={110} visibleFrom="xs">
            Started
          </Table.Th>
          <Table.Th w={90} visibleFrom="xs" ta="right">
            Duration
          </Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {runs.map((run) => (
          <Table.Tr key={run.id}>
            <Table.Td>
              <StatusBadge status={run.status} />
            </Table.Td>
            <Table.Td>
              <Group gap="2px 8px">
                <Anchor component={Link} to={`/runs/${run.id}`} size="sm" fw={600} truncate>
                  {run.workflow}{" "}
                  <Text span size="xs" c="dimmed" ff="monospace">
                    {shortId(run.id)}
                  </Text>
                </Anchor>
                {Object.entries(run.labels).map(([name, value]) => (
                  <Badge
                    key={name}
                    color="gray"
                    size="sm"
                    style={{ cursor: "pointer" }}
                    component={Link}
                    to={`/runs?${new URLSearchParams({ label: `${name}=${value}` })}`}
                  >
                    {name}={value}
                  </Badge>
                ))}
              </Group>
              <Box hiddenFrom="md">
                <Text size="xs" c="dimmed" truncate>
                  <Time at={run.created_at} /> {standing(run) && `· ${standing(run)}`}
                </Text>
              </Box>
            </Table.Td>
            <Table.Td visibleFrom="md">
              <Text size="sm" c="dimmed" truncate title={standing(run)}>
                {standing(run)}
              </Text>
            </Table.Td>
            <Table.Td visibleFrom="xs">
              <Time at={run.created_at} />
            </Table.Td>
            <Table.Td visibleFrom="xs" ta="right">
              <Elapsed from={run.created_at} to={run.ended_at} />
            </Table.Td>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}
