import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { ApiError, api, type Problem } from "../../api/client";
import type { DraftProblem } from "../context";
import { parsePath } from "../document/reading";
import type { DraftState } from "./session";

async function validate(text: string): Promise<Problem[]> {
  try {
    await api.post("/v1/validations", { text });
    return [];
  } catch (error) {
    if (error instanceof ApiError && error.status === 422) return error.problems;
    throw error;
  }
}

/** Each save answers with the problems. During a conflict nothing is saved, so they are asked for. */
export function useProblems({ history, saved, theirs }: DraftState): DraftProblem[] {
  const [text] = useDebouncedValue(history.text, 350);
  const asked = useQuery({
    queryKey: ["problems", text],
    queryFn: () => validate(text),
    enabled: Boolean(theirs),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const found = theirs ? asked.data : saved.problems;
  return useMemo(() => (found ?? []).map((each) => ({ ...each, path: parsePath(each.path ?? "") })), [found]);
}
