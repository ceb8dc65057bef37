import { Route, Routes } from "react-router";
import { NotFound } from "../shell/Fallbacks";
import { WorkflowPage } from "./WorkflowPage";
import { WorkflowsPage } from "./WorkflowsPage";

export function Component() {
  return (
    <Routes>
      <Route index element={<WorkflowsPage />} />
      <Route path=":workflow" element={<WorkflowPage />} />
      <Route path="*" element={<NotFound />} />
    </Routes>
  );
}
