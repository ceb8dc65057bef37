import { Anchor, Button, Code, Group, List, Paper, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Activity, FileArchive, Pencil } from "lucide-react";
import { useState } from "react";
import { Link, useParams } from "react-router";
import { api } from "../api/client";
import { useMay } from "../api/me";
import { EmptyState } from "../components/EmptyState";
import { Loaded } from "../components/Loaded";
import { PageHeader } from "../components/PageHeader";
import { Section } from "../components/Section";
import { StatusBadge } from "../components/Status";
import { RunTable } from "../runs/RunTable";
import { ProjectDialog } from "./ProjectDialog";

const STATUSES = ["running", "paused", "completed", "failed", "cancelled"] as const;
const LIVE_MS = 3000;

function runsOf(project: string, status?: string): string {
  return `/runs?${new URLSearchParams({ label: `project=${project}`, ...(status && { status }) })}`;
}

export function Component() {
  const { project = "" } = useParams();
  const [editing, setEditing] = useState(false);
  const mayEdit = useMay("app");
  const found = useQuery({
    queryKey: ["project", project],
    queryFn: () => api.get("/v1/projects/{project}", { path: { project } }),
    refetchInterval: LIVE_MS,
  });
  return (
    <Loaded query={found}>
      {(whole) => (
        <>
          <PageHeader title={whole.title || project} description={`Project ${project}`}>
            {mayEdit && (
              <Button
                variant="default"
                size="xs"
                leftSection={<Pencil size={14} />}
                onClick={() => setEditing(true)}
              >
                Edit
              </Button>
            )}
            <Button
              component="a"
              href={`/v1/projects/${encodeURIComponent(project)}/archive`}
              download
              variant="default"
              size="xs"
              leftSection={<FileArchive size={14} />}
            >
              Download the archive
            </Button>
          </PageHeader>
          <Stack>
            {whole.goals.length > 0 && (
              <Paper p="sm">
                <Section title="Goals">
                  <List size="sm" style={{ whiteSpace: "pre-wrap" }}>
                    {[...new Set(whole.goals)].map((goal) => (
                      <List.Item key={goal}>{goal}</List.Item>
                    ))}
                  </List>
                </Section>
              </Paper>
            )}
            <Group gap="xs" grow preventGrowOverflow={false}>
              {STATUSES.map((status) => (
                <Paper key={status} component={Link} to={runsOf(project, status)} p="sm" c="inherit">
                  <Text fz="xl" fw={650}>
                    {(whole.runs?.[status] ?? 0).toLocaleString()}
                  </Text>{" "}
                  <StatusBadge status={status} />
                </Paper>
              ))}
            </Group>
            <LatestRuns project={project} />
          </Stack>
          {editing && <ProjectDialog project={whole} onClose={() => setEditing(false)} />}
        </>
      )}
    </Loaded>
  );
}

function LatestRuns({ project }: { project: string }) {
  const runs = useQuery({
    queryKey: ["project runs", project],
    queryFn: () =>
      api.get("/v1/projects/{project}/runs", { path: { project }, query: { values: false, limit: 20 } }),
    refetchInterval: LIVE_MS,
  });
  return (
    <Loaded query={runs}>
      {({ items, next_cursor }) => (
        <>
          <Paper>
            {items.length ? (
              <RunTable runs={items} />
            ) : (
              <EmptyState icon={Activity} title="No runs yet">
                Start one with <Code>turnout run FILE --project {project}</Code>.
              </EmptyState>
            )}
          </Paper>
          {next_cursor && (
            <Anchor component={Link} to={runsOf(project)} size="sm">
              All of its runs
            </Anchor>
          )}
        </>
      )}
    </Loaded>
  );
}
