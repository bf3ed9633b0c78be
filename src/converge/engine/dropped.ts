// Adds to a run the steps that undo what earlier catalogs declared, and this one does not.
import type { Resource } from '../../model/catalog/catalog.ts';
import { messageOf } from '../../model/errors.ts';
import { isWithin } from '../disk/paths.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { Claim, Declaration } from '../inventory/records.ts';
import { formatReference } from '../report.ts';
import type { Evaluation } from '../resource/evaluation.ts';
import type { PreparedResource, ResourceType } from '../resource/resource-type.ts';
import type { RunContext } from '../resource/run-context.ts';
import { BUILT_IN_TYPES } from '../types/built-in.ts';
import { Undoing } from '../undo/undoing.ts';
import { buildGraph, type Node, nameOf, receiversOf } from './graph.ts';
import { isInTheWay, isLeftByService, serviceRootsOf } from './service-roots.ts';

const TYPES: Record<string, ResourceType | undefined> = BUILT_IN_TYPES;

/** The resources that a change of `node` refreshes, and those that their refreshes do. */
function allReceiversOf(node: Node): Node[] {
  if (node.notifies.length === 0) return [];
  const reached = new Set(receiversOf(node));
  for (const receiver of reached) for (const further of receiversOf(receiver)) reached.add(further);
  return [...reached];
}

function claimsOf(order: Node[]): Claim[] {
  return order.flatMap(({ work }) => work?.prepared.claim ?? []);
}

/** Stores in the inventory what the resources claim, and whom they notify. */
export function declareAll(order: Node[], inventory: Inventory, context: RunContext): void {
  const roots = serviceRootsOf(claimsOf(order), context);
  const declared = new Map<string, Declaration>();
  const services = new Set<Resource>();
  for (const node of order) {
    const claim = node.work?.prepared.claim;
    if (!claim) continue;
    const receivers = allReceiversOf(node).filter(({ work }) => work?.noop !== true);
    for (const { resource } of receivers) if (resource.type === 'service') services.add(resource);
    // A file and a concat may share a path.
    const names = [...(declared.get(claim.key)?.receivers ?? []), ...receivers.map(nameOf)];
    const { type, title } = node.resource;
    const serviceRoot = roots.find((root) => isWithin(root, claim.path ?? ''));
    declared.set(claim.key, { ...claim, resource: { type, title }, receivers: names, serviceRoot });
  }
  inventory.declare(
    [...declared.values()],
    [...services].map(({ type, title, parameters, sensitive }) => ({ type, title, parameters, sensitive })),
  );
}

/** A failure here is only a warning. It would otherwise fail every later deploy, and every rollback too. */
async function orWarn<T>(evaluation: Evaluation, context: RunContext, act: () => Promise<T>): Promise<T | undefined> {
  try {
    return await act();
  } catch (error) {
    context.signal?.throwIfAborted();
    evaluation.warnings.push(messageOf(error));
    return undefined;
  }
}

function nodeFor(resource: Resource, prepared: PreparedResource, receivers: Node[]): Node {
  const declared = { title: resource.title, attributes: {}, sensitive: [] };
  const work = { type: { prepare: () => prepared }, declared, prepared, noop: undefined };
  return { resource, rank: -1, work, isDropped: true, next: [], notifies: receivers };
}

/** A dropped service is left as it is, but is refreshed once more if what notified it is undone. */
function serviceNode(resource: Resource, inventory: Inventory, context: RunContext): Node {
  const refresh = (evaluation: Evaluation, causes: string[]): Promise<string | undefined> =>
    orWarn(evaluation, context, async () => {
      const [node] = buildGraph({ resources: [resource] }, BUILT_IN_TYPES, context);
      return (await node?.work?.prepared.refresh?.(evaluation, causes)) ?? undefined;
    });
  const sync = async (): Promise<void> => {
    const name = formatReference(resource);
    if (!inventory.dropped.some(({ receivers }) => receivers.includes(name))) inventory.forgetService(resource.title);
  };
  return nodeFor(resource, { sync, refresh }, []);
}

function undoNode(dropped: Declaration, receivers: Node[], inventory: Inventory, context: RunContext): Node {
  const sync = (evaluation: Evaluation): Promise<void> =>
    orWarn(evaluation, context, async () => {
      await Undoing.run(context, evaluation, async (undoing) => TYPES[dropped.resource.type]?.undo?.(dropped, undoing));
      inventory.settle((each) => each === dropped);
    });
  const node = nodeFor({ ...dropped.resource, parameters: {} }, { sync }, receivers);
  return { ...node, name: `the undoing of ${formatReference(dropped.resource)}` };
}

/**
 * The position before which a claim is undone. That is the start, so that no resource finds what it would not find on
 * a new machine. But the service may be running from an archive, so that waits until a service is next, if it can.
 */
function positionOf(dropped: Declaration, receivers: Node[], order: Node[]): number {
  if (dropped.covers !== 'archive' || claimsOf(order).some((claim) => isInTheWay(dropped, claim))) return 0;
  const isService = ({ work, resource }: Node): boolean =>
    work !== undefined && (resource.type === 'service' || !TYPES[resource.type]);
  const first = order.findIndex((node) => receivers.includes(node) || isService(node));
  return first < 0 ? order.length : first;
}

/** The order of a run with the undoing of the inventory's dropped claims in it. */
export function withDropped(order: Node[], inventory: Inventory, context: RunContext): Node[] {
  if (inventory.dropped.length === 0 && inventory.services.length === 0) return order;
  const receivers = new Map(order.filter(({ work }) => work?.prepared.refresh).map((node) => [nameOf(node), node]));
  const services = inventory.services
    .filter((service) => !receivers.has(formatReference(service)))
    .map((service) => serviceNode(service, inventory, context));
  for (const node of services) receivers.set(nameOf(node), node);

  const before: Node[][] = [];
  const claims = claimsOf(order);
  for (const dropped of inventory.dropped) {
    // The old service needs its directory until the new one is up. By then it is too late, and needless, to notify.
    const isLast = isLeftByService(dropped, claims, context);
    const notified = isLast ? [] : dropped.receivers.flatMap((name) => receivers.get(name) ?? []);
    const node = undoNode(dropped, notified, inventory, context);
    const position = isLast ? order.length : positionOf(dropped, notified, order);
    // A failure on the way skips the undoing, so the service keeps its files.
    for (const earlier of order.slice(0, position)) earlier.next.push(node);
    before[position] ??= [];
    before[position].push(node);
  }
  return [
    ...order.flatMap((node, index) => [...(before[index] ?? []), node]),
    ...(before[order.length] ?? []),
    ...services,
  ];
}
