import { Button, Group, Stack, Textarea } from "@mantine/core";
import { getHotkeyHandler } from "@mantine/hooks";
import { useState } from "react";
import { useMay } from "../api/me";
import { ErrorAlert } from "../components/ErrorAlert";
import { Section } from "../components/Section";
import type { Step } from "../runs/queries";
import { MessageList } from "./MessageList";
import { useMessages } from "./queries";
import { useSend } from "./sending";

/** What people have told an agent's step, and a box for more while it is open. */
export function AgentMessages({ step }: { step: Step }) {
  const { data, error } = useMessages(step.id, step.ended_at);
  const [text, setText] = useState("");
  const send = useSend(step.id, { text }, () => setText(""));
  // What has been typed is not taken away when the step ends.
  const writes = useMay("approver", "app") && (!step.ended_at || text !== "");
  const ready = text.trim() !== "" && !send.isPending;
  if (!writes && !data?.items.length && !error) return null;
  return (
    <Section title="Messages to the agent">
      <Stack gap="xs">
        {data?.items.length ? <MessageList messages={data.items} label="Messages" /> : null}
        {writes && (
          <Group gap="xs" align="flex-end" wrap="nowrap">
            <Textarea
              flex={1}
              aria-label="Message to the agent"
              placeholder="It reads this at its next turn"
              autosize
              maxRows={8}
              value={text}
              readOnly={send.isPending}
              onChange={({ target }) => setText(target.value)}
              onKeyDown={getHotkeyHandler([["mod+Enter", () => ready && send.mutate()]])}
            />
            <Button variant="light" disabled={!ready} onClick={() => send.mutate()}>
              Send
            </Button>
          </Group>
        )}
        <ErrorAlert error={send.error ?? error} />
      </Stack>
    </Section>
  );
}
