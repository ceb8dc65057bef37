import { useState } from "react";
import { api, newKey, type Schemas } from "../api/client";
import { stringifyJson } from "../api/json";
import { useAction } from "../api/queries";

/** After a lost answer, the same message is sent with the same key, and so arrives once. */
export function useSend(step_id: string, message: Schemas["SendMessage"], onSent: () => void) {
  const [unanswered, setUnanswered] = useState<{ written: string; key: string }>();
  return useAction(
    () => {
      const written = stringifyJson(message);
      const key = unanswered?.written === written ? unanswered.key : newKey();
      setUnanswered({ written, key });
      return api.post("/v1/steps/{step_id}/messages", { path: { step_id }, body: { ...message, key } });
    },
    {
      inline: true,
      onSuccess: () => {
        setUnanswered(undefined);
        onSent();
      },
    },
  );
}
