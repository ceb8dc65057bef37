import { Avatar, Badge, Box, Button, Group, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { Tail } from "../components/Tail";
import { Time } from "../components/Time";
import type { Message } from "./queries";

const PAGE = 50;

/** A turn's input has its messages without their time or step. */
export type Said = Pick<Message, "number" | "room" | "sender" | "text" | "mentions"> & Partial<Message>;

export function MessageRow({ message, children }: { message: Said; children?: ReactNode }) {
  const { sender, by, room, at, mentions, text } = message;
  const origin = [by && by !== sender && `by ${by}`, room && `in ${room}`].filter(Boolean);
  return (
    <Group gap="xs" wrap="nowrap" align="flex-start">
      <Avatar name={sender} color="initials" size={28} aria-hidden />
      <Box flex={1} miw={0}>
        <Group gap="0 6px">
          <Text size="sm" fw={600} miw={0}>
            {sender}
          </Text>
          <Text size="xs" c="dimmed" miw={0}>
            {origin.join(" ")}
            {origin.length > 0 && at && " · "}
            {at && <Time at={at} />}
          </Text>
          {mentions.map((name) => (
            <Badge key={name} size="sm">
              @{name}
            </Badge>
          ))}
          {children}
        </Group>
        <Text size="sm" style={{ whiteSpace: "pre-wrap" }}>
          {text}
        </Text>
      </Box>
    </Group>
  );
}

/** The latest messages, oldest first. */
export function MessageList({ messages, label }: { messages: Said[]; label: string }) {
  const [most, setMost] = useState(PAGE);
  return (
    <Tail label={label} mah={380}>
      <Stack gap="sm">
        {messages.length > most && (
          <Button variant="subtle" size="compact-xs" onClick={() => setMost(most + PAGE)}>
            Show earlier messages
          </Button>
        )}
        {messages.slice(-most).map((message) => (
          <MessageRow key={message.number} message={message} />
        ))}
      </Stack>
    </Tail>
  );
}
