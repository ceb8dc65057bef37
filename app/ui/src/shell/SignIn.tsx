import { Button, Center, Code, Paper, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { useState } from "react";
import { api } from "../api/client";
import { useAction } from "../api/queries";
import { ErrorAlert } from "../components/ErrorAlert";
import { Brand } from "./Navigation";

export function SignIn({ refusal }: { refusal: Error | null }) {
  const [token, setToken] = useState("");
  const signIn = useAction(() => api.post("/v1/session", { body: { secret: token.trim() } }), {
    inline: true,
  });
  return (
    <Center component="main" mih="100dvh" p="md">
      <title>Sign in · Turnout</title>
      <Paper
        component="form"
        p="xl"
        w={420}
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate();
        }}
      >
        <Stack>
          <Brand />
          <Title>Sign in</Title>
          <Text size="sm" c="dimmed">
            Open the link that <Code>turnout serve</Code> printed, or get a new one with{" "}
            <Code>turnout ui</Code>. If you were given a token, paste it here.
          </Text>
          <ErrorAlert error={signIn.isIdle ? refusal : signIn.error} />
          <PasswordInput
            label="Token"
            value={token}
            onChange={(event) => setToken(event.target.value)}
            autoFocus
          />
          <Button type="submit" loading={signIn.isPending} disabled={!token.trim()}>
            Sign in
          </Button>
        </Stack>
      </Paper>
    </Center>
  );
}
