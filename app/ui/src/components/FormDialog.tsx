import { Button, Group, Modal, Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { ErrorAlert } from "./ErrorAlert";

type Props = {
  title: string;
  /** The words on the button. */
  submit: string;
  action: { mutate: () => void; isPending: boolean; error: Error | null };
  ready?: boolean;
  size?: number;
  onClose: () => void;
  children: ReactNode;
};

/** A form over the page, which stays open with the server's reason if it is refused. */
export function FormDialog({ title, submit, action, ready = true, size, onClose, children }: Props) {
  return (
    <Modal opened onClose={onClose} title={title} size={size ?? "lg"} closeOnClickOutside={false}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          action.mutate();
        }}
      >
        <Stack gap="sm">
          {children}
          <ErrorAlert error={action.error} />
          <Group justify="flex-end" gap="xs">
            <Button variant="default" onClick={onClose}>
              Back
            </Button>
            <Button type="submit" loading={action.isPending} disabled={!ready}>
              {submit}
            </Button>
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}
