import { Button, Group, Stack, Text } from "@mantine/core";
import { GitBranch } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import type { Schemas } from "../api/client";
import { useMay } from "../api/me";
import { Loaded } from "../components/Loaded";
import { StatusBadge } from "../components/Status";
import { TextBlock } from "../components/TextBlock";
import { Elapsed, Time } from "../components/Time";
import { Children } from "./Children";
import { type Run, type Step, useStep } from "./queries";
import { Values } from "./RunValues";
import { FailureAlert } from "./Standing";

const ForkDialog = lazy(() => import("./ForkDialog"));

export function StepDetail({ run, step }: { run: Run; step: Step }) {
  const whole = useStep(step.id, step.ended_at);
  const mayFork = useMay("app") && !run.parent_id;
  const [forking, setForking] = useState(false);
  const toldElsewhere = [run.error, step.error?.details == null ? step.attempts.at(-1)?.error : null].some(
    (error) => error?.message === step.error?.message,
  );
  return (
    <Stack gap="sm">
      {step.error && !toldElsewhere && <FailureAlert failure={step.error} />}
      {step.children && <Children step={step} progress={step.children} />}
      {step.attempts.map((attempt, index) => (
        <Attempt
          key={`${attempt.number} ${attempt.started_at}`}
          attempt={attempt}
          again={step.attempts.findIndex(({ number }) => number === attempt.number) < index}
        />
      ))}
      {step.answers?.map(({ by, at }) => (
        <Text key={`${by} ${at}`} size="sm">
          <b>{by}</b> answered <Time at={at} />.
        </Text>
      ))}
      <Loaded query={whole}>
        {(whole) => (
          <>
            <Values of={whole} owner="Step" />
            <Suspense>{forking && <ForkDialog step={whole} onClose={() => setForking(false)} />}</Suspense>
          </>
        )}
      </Loaded>
      {mayFork && (
        <Group>
          <Button
            variant="default"
            size="compact-sm"
            leftSection={<GitBranch size={14} />}
            onClick={() => setForking(true)}
          >
            Fork from here
          </Button>
        </Group>
      )}
    </Stack>
  );
}

function Attempt({
  attempt: { number, worker, status, started_at, ended_at, usage, error, log },
  again,
}: {
  attempt: Schemas["Attempt"];
  /** Retrying a run counts its step's attempts from 1 again. */
  again: boolean;
}) {
  const name = again ? `${number}, again` : number;
  const tokens = (usage?.input_tokens ?? 0) + (usage?.output_tokens ?? 0);
  const spent = [
    usage?.model,
    tokens && `${tokens.toLocaleString()} tokens`,
    usage?.cost_usd && `$${usage.cost_usd}`,
  ];
  return (
    <Stack gap={6}>
      <Group gap="2px 10px">
        <Text size="sm" fw={600}>
          Attempt {name}
        </Text>
        <StatusBadge status={status} />
        <Text size="sm" c="dimmed" miw={0}>
          {[worker, ...spent].filter(Boolean).join(" · ")} · <Elapsed from={started_at} to={ended_at} />
        </Text>
      </Group>
      {error && (
        <Text size="sm" c="var(--mantine-color-red-light-color)" style={{ whiteSpace: "pre-wrap" }}>
          {error.code}: {error.message}
        </Text>
      )}
      {log && <TextBlock text={log} label={`Log of attempt ${name}`} />}
    </Stack>
  );
}
