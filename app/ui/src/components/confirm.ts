import { modals } from "@mantine/modals";

/** Asks before something that cannot be undone. `verb` is on the button. */
export function confirmFirst(title: string, consequence: string, verb: string, onConfirm: () => void): void {
  modals.openConfirmModal({
    title,
    children: consequence,
    labels: { confirm: verb, cancel: "Back" },
    confirmProps: { color: "red" },
    onConfirm,
  });
}
