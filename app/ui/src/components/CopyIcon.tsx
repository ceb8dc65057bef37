import { ActionIcon, type ActionIconProps } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { Check, Copy } from "lucide-react";

export function CopyIcon({ text, label, ...style }: { text: string; label: string } & ActionIconProps) {
  const clipboard = useClipboard();
  // Browsers keep the clipboard from pages on plain HTTP, other than this machine's.
  if (!isSecureContext) return null;
  return (
    <ActionIcon
      variant="subtle"
      color="gray"
      size="sm"
      aria-label={`Copy ${label}`}
      title="Copy"
      onClick={() => clipboard.copy(text)}
      {...style}
    >
      {clipboard.copied ? <Check size={14} /> : <Copy size={14} />}
    </ActionIcon>
  );
}
