import { Box, Button, Group, Paper, Stack, Text } from "@mantine/core";
import { lazy, type ReactNode, Suspense, useState } from "react";
import { Link } from "react-router";
import { useMay } from "../api/me";
import { Loaded } from "../components/Loaded";
import { MoreButton } from "../components/MoreButton";
import { Time } from "../components/Time";
import { useUnknownOutcomes } from "../inbox/queries";
import type { Run } from "./queries";

const ResolveDialog = lazy(() => import("./ResolveDialog"));

function nameOf({ error, workflow, parent_id, branch, index }: Run) {
  const child = parent_id ? ` (${branch ?? `child ${index}`})` : "";
  return `${error?.node ?? "a step"} in ${workflow}${child}`;
}

/** The steps that await an operator's word: all of them, or those in the tree of the run `within`. */
export function StepsInDoubt({ within, empty }: { within?: string; empty?: ReactNode }) {
  const list = useUnknownOutcomes(within);
  const operator = useMay("app");
  const [resolving, setResolving] = useState<Run>();
  const runs = list.data?.pages.flatMap((page) => page.items) ?? [];
  if (within && !runs.length) return null;
  return (
    <Loaded query={list}>
      {() =>
        runs.length ? (
          <Stack gap="sm">
            <Text size="sm" c="dimmed">
              These steps are in doubt: each was cut short, and may or may not have had its effect. Nothing
              repeats one until it is resolved.
            </Text>
            {runs.map((run) => (
              <Paper key={run.id} p="md">
                <Group>
                  <Box flex="1 1 240px" miw={0}>
                    <Text size="sm">
                      <b>{nameOf(run)}</b>, <Time at={run.ended_at ?? run.created_at} />
                    </Text>
                    <Text size="sm" c="dimmed" style={{ overflowWrap: "anywhere" }}>
                      {run.error?.message ?? "It was cancelled while its code was running."}
                    </Text>
                  </Box>
                  {run.id !== within && (
                    <Button component={Link} to={`/runs/${run.id}`} variant="default" size="xs">
                      Open the run
                    </Button>
                  )}
                  {operator && (
                    <Button size="xs" onClick={() => setResolving(run)}>
                      Resolve
                    </Button>
                  )}
                </Group>
              </Paper>
            ))}
            <MoreButton query={list} />
            <Suspense>
              {resolving?.step_in_doubt && (
                <ResolveDialog
                  step={resolving.step_in_doubt}
                  name={nameOf(resolving)}
                  onClose={() => setResolving(undefined)}
                />
              )}
            </Suspense>
          </Stack>
        ) : (
          empty
        )
      }
    </Loaded>
  );
}
