import { Box, Button, Code, Group, Paper, Stack, Text } from "@mantine/core";
import { ShieldCheck } from "lucide-react";
import { Link } from "react-router";
import { EmptyState } from "../components/EmptyState";
import { Loaded } from "../components/Loaded";
import { MoreButton } from "../components/MoreButton";
import { Time } from "../components/Time";
import { useUnknownOutcomes } from "./queries";

export function UnknownOutcomes() {
  const list = useUnknownOutcomes();
  return (
    <Loaded query={list}>
      {({ pages }) =>
        pages[0]?.items.length ? (
          <Stack gap="sm">
            <Text size="sm" c="dimmed">
              These steps failed with <Code>outcome_unknown</Code>: each may or may not have had its effect.
              Check the system that it acts on, and retry the run only if the step should be done again.
            </Text>
            {pages
              .flatMap((page) => page.items)
              .map((run) => (
                <Paper key={run.id} p="md">
                  <Group>
                    <Box flex="1 1 240px" miw={0}>
                      <Text size="sm">
                        <b>{run.error?.node}</b> in {run.workflow},{" "}
                        <Time at={run.ended_at ?? run.created_at} />
                      </Text>
                      <Text size="sm" c="dimmed">
                        {run.error?.message}
                      </Text>
                    </Box>
                    <Button component={Link} to={`/runs/${run.root_id}`} variant="default" size="xs">
                      Open the run
                    </Button>
                  </Group>
                </Paper>
              ))}
            <MoreButton query={list} />
          </Stack>
        ) : (
          <Paper>
            <EmptyState icon={ShieldCheck} title="No step is in doubt">
              If a worker vanishes in the middle of a step that is not safe to repeat, the step shows here for
              you to decide.
            </EmptyState>
          </Paper>
        )
      }
    </Loaded>
  );
}
