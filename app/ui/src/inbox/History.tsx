import { useState } from "react";
import { Loaded } from "../components/Loaded";
import { useRun } from "../runs/queries";
import { Timeline } from "../runs/Timeline";

export default function History({ run_id }: { run_id: string }) {
  const [opened, setOpened] = useState<string | null>(null);
  return (
    <Loaded query={useRun(run_id)}>
      {(run) => <Timeline run={run} opened={opened} onOpen={setOpened} />}
    </Loaded>
  );
}
