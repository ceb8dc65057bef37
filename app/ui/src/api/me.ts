import { createContext, useContext } from "react";
import type { Schemas } from "./client";

export type Me = Schemas["Token"];
export type Role = Me["roles"][number];

export const MeContext = createContext<Me | null>(null);

export function useMe(): Me {
  const me = useContext(MeContext);
  if (!me) throw new Error("Nobody is signed in.");
  return me;
}

/** Whether the person has one of these roles. An admin has them all. */
export function useMay(...roles: Role[]): boolean {
  return useMe().roles.some((role) => role === "admin" || roles.includes(role));
}
