import { Typography } from "@mantine/core";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";

const COMPONENTS: Components = {
  a: ({ href, children }) => (
    <a href={href || undefined} target="_blank" rel="noreferrer">
      {children}
    </a>
  ),
  img: ({ src, alt }) => (
    <a href={src || undefined} target="_blank" rel="noreferrer">
      {alt || "Image"}
    </a>
  ),
};

/** HTML in the text stays text, a link with an unsafe scheme goes nowhere, and an image is a link. */
export function Markdown({ children }: { children: string }) {
  return (
    <Typography fz="sm" style={{ overflowX: "auto" }}>
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={COMPONENTS}>
        {children}
      </ReactMarkdown>
    </Typography>
  );
}
