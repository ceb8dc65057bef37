import { notifications } from "@mantine/notifications";
import { useState } from "react";
import { api, newKey, type Schemas } from "../api/client";
import { useMe } from "../api/me";
import { useAction } from "../api/queries";
import type { Work } from "./queries";

export type AnswerProps = { work: Work; onDone: () => void };

/** Hands in a result. A person's answer holds only for the commit and the input that are on show. */
export function useAnswer({ work, onDone }: AnswerProps) {
  const { owner } = useMe();
  const [key] = useState(newKey);
  return useAction(
    async (output: unknown): Promise<Schemas["AnswerReceipt"] | undefined> => {
      const path = { work_id: work.id };
      if (work.kind === "human") {
        const body = { output, commit: work.workspace?.commit, input_digest: work.input_digest };
        return api.post("/v1/work/{work_id}/answer", { path, body });
      }
      // Claimed only now, so that reading it holds up no agent. After a refused result, the key gives the same claim.
      const { token } = await api.post("/v1/work/{work_id}/claim", { path, body: { worker: owner, key } });
      await api.post("/v1/work/{work_id}/result", { path, body: { token, output } });
    },
    {
      inline: true,
      onSuccess(receipt) {
        // The form of one who disagrees stays open, to show that and to let them change their answer.
        if (receipt?.differs.length) return;
        notifications.show({ message: receipt?.message ?? "Your answer is recorded.", color: "teal" });
        onDone();
      },
    },
  );
}
