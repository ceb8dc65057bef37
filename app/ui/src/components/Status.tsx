import { Badge } from "@mantine/core";
import { Ban, Check, CircleDot, Hourglass, Pause, Undo2, X } from "lucide-react";

export const STATUSES = {
  running: { color: "blue", icon: CircleDot },
  waiting: { color: "yellow", icon: Hourglass },
  paused: { color: "yellow", icon: Pause },
  completed: { color: "teal", icon: Check },
  failed: { color: "red", icon: X },
  cancelled: { color: "gray", icon: Ban },
  uncounted: { color: "gray", icon: Undo2 },
};
export type Status = keyof typeof STATUSES;

export function StatusBadge({ status }: { status: Status }) {
  const { color, icon: Icon } = STATUSES[status];
  return (
    <Badge color={color} leftSection={<Icon size={12} strokeWidth={2.5} />} miw="max-content">
      {status}
    </Badge>
  );
}
