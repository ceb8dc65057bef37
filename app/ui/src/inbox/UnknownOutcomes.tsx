import { Paper } from "@mantine/core";
import { ShieldCheck } from "lucide-react";
import { EmptyState } from "../components/EmptyState";
import { StepsInDoubt } from "../runs/StepsInDoubt";

export function UnknownOutcomes() {
  return (
    <StepsInDoubt
      empty={
        <Paper>
          <EmptyState icon={ShieldCheck} title="No step is in doubt">
            If a step that is not safe to repeat is cut short, it shows here for you to decide.
          </EmptyState>
        </Paper>
      }
    />
  );
}
