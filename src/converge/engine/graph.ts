import type { Catalog, Reference, Resource } from '../../model/catalog/catalog.ts';
import { schemaOf } from '../../model/catalog/resource-types.ts';
import { BilletError, isBilletError, type Problem } from '../../model/errors.ts';
import { own } from '../../model/value.ts';
import { formatReference } from '../report.ts';
import { readAttributes, refuse } from '../resource/attributes.ts';
import { redactor } from '../resource/redact.ts';
import type { Declared, Managed, ResourceType } from '../resource/resource-type.ts';
import type { Host } from '../resource/run-context.ts';

export interface Work {
  type: ResourceType;
  declared: Declared;
  managed: Managed;
  /** Its own `noop`, or that of its nearest container to have one. */
  noop: boolean | undefined;
}

/** A resource; or, without `work`, the start or the end of a container, which everything in it lies between. */
export interface Node {
  resource: Resource;
  /** Its place in the catalog. */
  rank: number;
  work?: Work;
  /** `File[/etc/motd]`, once it has been needed. */
  name?: string;
  next: Node[];
  /** Those of `next` that hear of its changes. */
  notifies: Node[];
}

/** A resource as edges see it: they arrive at `first` and leave from `last`. */
interface Span {
  first: Node;
  last: Node;
}

const NO_ATTRIBUTES = { nameAttribute: 'name', attributes: {} };
const EDGE_KINDS = ['parents', 'require', 'subscribe', 'before', 'notify'] as const;

function connect(from: Node, to: Node, notifies: boolean): void {
  from.next.push(to);
  if (notifies) from.notifies.push(to);
}

class GraphBuilder {
  readonly #types: Record<string, ResourceType>;
  readonly #host: Host;
  readonly #spans: Span[] = [];
  readonly #names = new Map<string, Map<string, Span>>();
  readonly #problems: Problem[] = [];

  constructor(types: Record<string, ResourceType>, host: Host) {
    this.#types = types;
    this.#host = host;
  }

  build({ resources }: Catalog): Node[] {
    for (const resource of resources) this.#add(resource);
    for (const span of this.#spans) this.#addWrittenEdges(span);
    if (this.#problems.length > 0) throw new BilletError('invalid', this.#problems);
    const nodes: Node[] = [];
    for (const span of this.#spans) {
      const { first, last } = span;
      nodes.push(first);
      if (first.work) {
        first.work.noop = this.#noopOf(first.resource);
        this.#addAutomaticEdges(first);
      } else {
        nodes.push(last);
        connect(first, last, false);
      }
    }
    return nodes;
  }

  #complain(resource: Resource, message: string): void {
    const text = `${formatReference(resource)}: ${redactor(resource)(message)}`;
    this.#problems.push({ message: text, position: resource.position });
  }

  #add(resource: Resource): void {
    const rank = this.#spans.length;
    const first: Node = { resource, rank, work: undefined, name: undefined, next: [], notifies: [] };
    const span = { first, last: resource.container ? { ...first, next: [], notifies: [] } : first };
    this.#spans.push(span);
    try {
      first.work = this.#prepare(resource);
    } catch (error) {
      if (!isBilletError(error)) throw error;
      for (const { message } of error.problems) this.#complain(resource, message);
    }
    const { alias } = resource.parameters;
    const identity = first.work?.managed.identity;
    if (this.#register(resource.title, span) && identity !== undefined) this.#register(identity, span);
    if (alias) for (const name of [alias].flat()) this.#register(String(name), span);
  }

  #prepare(resource: Resource): Work | undefined {
    if (resource.container) {
      // A misspelt noop on a class must not let all that is in it through.
      readAttributes({ ...resource, parameters: { noop: resource.parameters.noop ?? null } }, NO_ATTRIBUTES);
      return undefined;
    }
    const type =
      own(this.#types, resource.type) ??
      refuse(`the type "${resource.type}" is not supported; billet has ${Object.keys(this.#types).join(', ')}`);
    const schema = schemaOf(resource.type);
    const attributes = schema ? readAttributes(resource, schema) : resource.parameters;
    const { title, sensitive = [], holdsSecret } = resource;
    const declared = { title, attributes, sensitive, holdsSecret };
    return { type, declared, managed: type.prepare(declared, this.#host), noop: undefined };
  }

  #register(name: string, span: Span): boolean {
    const { resource } = span.first;
    const names = this.#names.get(resource.type) ?? new Map<string, Span>();
    this.#names.set(resource.type, names);
    const holder = names.get(name) ?? span;
    names.set(name, holder);
    if (holder === span) return true;
    const other = holder.first.resource;
    const where = other.position ? ` at ${other.position.file}:${other.position.line}` : '';
    this.#complain(resource, `"${name}" is already declared, as ${formatReference(other)}${where}`);
    return false;
  }

  #find({ type, title }: Reference): Span | undefined {
    const names = this.#names.get(type);
    return names && (names.get(title) ?? names.get(own(this.#types, type)?.identify?.(title, this.#host) ?? title));
  }

  #addWrittenEdges({ first, last }: Span): void {
    const { resource } = first;
    for (const kind of EDGE_KINDS) {
      const references = resource[kind];
      if (!references) continue;
      for (const reference of references) {
        const other = this.#find(reference);
        if (!other) this.#complain(resource, `${kind} names ${formatReference(reference)}, which is not declared`);
        else if (kind === 'before' || kind === 'notify') connect(last, other.first, kind === 'notify');
        else if (kind !== 'parents') connect(other.last, first, kind === 'subscribe');
        else {
          connect(other.first, first, true);
          connect(last, other.last, true);
        }
      }
    }
  }

  readonly #has = (reference: Reference): boolean => this.#find(reference) !== undefined;

  #addAutomaticEdges(node: Node): void {
    for (const reference of node.work?.managed.follows?.(this.#has) ?? []) {
      const other = this.#find(reference)?.last;
      if (other && other !== node && !node.next.includes(other)) connect(other, node, false);
    }
  }

  readonly #noops = new Map<Resource, boolean | undefined>();

  #noopOf(resource: Resource): boolean | undefined {
    const { noop } = resource.parameters;
    if (noop !== undefined && noop !== null) return noop === true || noop === 'true' || noop === 'yes';
    for (const reference of resource.parents ?? []) {
      const parent = this.#find(reference)?.first.resource;
      if (!parent) continue;
      if (!this.#noops.has(parent)) {
        // Marked first, since containers may hold each other; that cycle is reported later.
        this.#noops.set(parent, undefined).set(parent, this.#noopOf(parent));
      }
      const inherited = this.#noops.get(parent);
      if (inherited !== undefined) return inherited;
    }
    return undefined;
  }
}

/** Checks every resource and reference, and throws with all that are wrong. */
export function buildGraph(catalog: Catalog, types: Record<string, ResourceType>, host: Host): Node[] {
  return new GraphBuilder(types, host).build(catalog);
}

/** The resources that a change of `node` refreshes, through any containers between them. */
export function receiversOf(node: Node): Node[] {
  const reached = new Set(node.notifies);
  for (const target of reached) if (!target.work) for (const further of target.notifies) reached.add(further);
  return [...reached].filter(({ work }) => work?.managed.refresh);
}
