import { Box, type BoxProps } from "@mantine/core";
import { type ReactNode, useLayoutEffect, useRef } from "react";

const NEAR_PX = 24;

/** Scrolls to its end as it grows, unless the reader has scrolled away from there. */
export function Tail({ label, children, ...style }: { label: string; children: ReactNode } & BoxProps) {
  const box = useRef<HTMLDivElement>(null);
  const height = useRef(0);
  useLayoutEffect(() => {
    if (!box.current) return;
    const { scrollTop, clientHeight, scrollHeight } = box.current;
    if (scrollTop + clientHeight + NEAR_PX >= height.current) box.current.scrollTop = scrollHeight;
    height.current = scrollHeight;
  });
  return (
    <Box ref={box} role="group" aria-label={label} tabIndex={0} style={{ overflowY: "auto" }} {...style}>
      {children}
    </Box>
  );
}
