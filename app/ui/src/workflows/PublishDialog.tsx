import { Alert, Text } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { useState } from "react";
import { api, type Schemas } from "../api/client";
import { useAction } from "../api/queries";
import { FormDialog } from "../components/FormDialog";
import { Diff } from "./Diff";

export function PublishDialog({ draft, onClose }: { draft: Schemas["Draft"]; onClose: () => void }) {
  // What was on show when it opened is what may be published. A later change is refused as stale.
  const [{ id, name, version, based_on, revision }] = useState(draft);
  const publish = useAction(
    () => api.post("/v1/workflows/{workflow}/draft/publish", { path: { workflow: id }, body: { revision } }),
    {
      inline: true,
      onSuccess: ({ created, version }) => {
        notifications.show({
          color: "teal",
          message: created
            ? `Published version ${version}.`
            : `It works as version ${version} does, so no version was added.`,
        });
        onClose();
      },
    },
  );
  return (
    <FormDialog
      title={`Publish ${name}`}
      submit={`Publish version ${version + 1}`}
      action={publish}
      onClose={onClose}
    >
      {based_on < version && (
        <Alert color="yellow" title={`Version ${version} was published after this draft was begun`}>
          Publishing the draft undoes its changes. They are among the removed lines below.
        </Alert>
      )}
      <Text size="sm">
        New runs will use it, with each child workflow pinned anew. Runs under way keep their version.
      </Text>
      <Diff workflow={id} before={version ? `${version}` : undefined} after="draft" revision={revision} />
    </FormDialog>
  );
}
