import type { Connector } from "../contracts/connector.js";

/**
 * Gives one of this package's connectors its descriptor. Another thread would make the original again and miss any
 * change, so a copy has no descriptor, and neither has a connector of which a member was replaced.
 */
export function described<C extends Connector>(connector: C, name: string, args: unknown[], module = "watersmeet"): C {
  const members = { ...connector };
  return Object.defineProperty(connector, "descriptor", {
    get(this: C): Connector["descriptor"] {
      const names = Object.keys({ ...members, ...this }) as (keyof C)[];
      return names.every((member) => this[member] === members[member]) ? { module, export: name, args } : undefined;
    },
  });
}
