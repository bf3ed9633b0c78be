import type { Catalog, Reference, Resource } from '../../model/catalog/catalog.ts';
import { schemaOf } from '../../model/catalog/resource-types.ts';
import { BilletError, isBilletError, type Problem } from '../../model/errors.ts';
import { own } from '../../model/value.ts';
import { formatReference } from '../report.ts';
import { readAttributes, refuse } from '../resource/attributes.ts';
import { redactor } from '../resource/redact.ts';
import type { DeclaredResource, PreparedResource, ResourceType } from '../resource/resource-type.ts';
import type { RunContext } from '../resource/run-context.ts';

/** What the runner needs to evaluate a resource. */
export interface Work {
  type: ResourceType;
  declared: DeclaredResource;
  prepared: PreparedResource;
  /** The resource's own `noop`, or else that of its nearest container that has one. */
  noop: boolean | undefined;
}

/** A resource; or, without `work`, the start or the end of a container. A container's contents lie between the two. */
export interface Node {
  resource: Resource;
  /** The resource's position in the catalog. */
  rank: number;
  work?: Work;
  /** The formatted reference, such as `File[/etc/motd]`, cached on first use. */
  name?: string;
  /** Set if the catalog no longer has this resource, and the work is to undo it. */
  isDropped?: true;
  next: Node[];
  /** The nodes in `next` that are notified when this resource changes. */
  notifies: Node[];
}

/** The nodes of one resource: edges arrive at `first` and leave from `last`. The two differ only for a container. */
interface Span {
  first: Node;
  last: Node;
}

const NO_ATTRIBUTES = { nameAttribute: 'name', attributes: {} };
const EDGE_KINDS = ['parents', 'require', 'subscribe', 'before', 'notify'] as const;

export function nameOf(node: Node): string {
  node.name ??= formatReference(node.resource);
  return node.name;
}

function connect(from: Node, to: Node, notifies: boolean): void {
  from.next.push(to);
  if (notifies) from.notifies.push(to);
}

class GraphBuilder {
  readonly #types: Record<string, ResourceType>;
  readonly #context: RunContext;
  readonly #spans: Span[] = [];
  readonly #names = new Map<string, Map<string, Span>>();
  readonly #problems: Problem[] = [];

  constructor(types: Record<string, ResourceType>, context: RunContext) {
    this.#types = types;
    this.#context = context;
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

  #addProblem(resource: Resource, message: string): void {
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
      for (const { message } of error.problems) this.#addProblem(resource, message);
    }
    const { alias } = resource.parameters;
    const identity = first.work?.prepared.identity;
    if (this.#register(resource.title, span) && identity !== undefined) this.#register(identity, span);
    if (alias) for (const name of [alias].flat()) this.#register(String(name), span);
  }

  #prepare(resource: Resource): Work | undefined {
    if (resource.container) {
      // Check a container's `noop`, since a misspelt value would let all its resources make changes.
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
    return { type, declared, prepared: type.prepare(declared, this.#context), noop: undefined };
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
    this.#addProblem(resource, `"${name}" is already declared, as ${formatReference(other)}${where}`);
    return false;
  }

  #find({ type, title }: Reference): Span | undefined {
    const names = this.#names.get(type);
    return names && (names.get(title) ?? names.get(own(this.#types, type)?.identify?.(title, this.#context) ?? title));
  }

  #addWrittenEdges({ first, last }: Span): void {
    const { resource } = first;
    for (const kind of EDGE_KINDS) {
      const references = resource[kind];
      if (!references) continue;
      for (const reference of references) {
        const other = this.#find(reference);
        if (!other) {
          this.#addProblem(resource, `${kind} names ${formatReference(reference)}, which is not declared`);
        } else if (kind === 'before' || kind === 'notify') {
          connect(last, other.first, kind === 'notify');
        } else if (kind === 'require' || kind === 'subscribe') {
          connect(other.last, first, kind === 'subscribe');
        } else {
          // A resource lies between its container's start and end, and notifications cross both.
          connect(other.first, first, true);
          connect(last, other.last, true);
        }
      }
    }
  }

  readonly #isDeclared = (reference: Reference): boolean => this.#find(reference) !== undefined;

  #addAutomaticEdges(node: Node): void {
    for (const reference of node.work?.prepared.autorequires?.(this.#isDeclared) ?? []) {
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
        // Cache a placeholder first, since containers may contain each other. `orderOf` reports that cycle.
        this.#noops.set(parent, undefined).set(parent, this.#noopOf(parent));
      }
      const inherited = this.#noops.get(parent);
      if (inherited !== undefined) return inherited;
    }
    return undefined;
  }
}

/** Builds the dependency graph. Checks every resource and reference, and throws with all the problems found. */
export function buildGraph(catalog: Catalog, types: Record<string, ResourceType>, context: RunContext): Node[] {
  return new GraphBuilder(types, context).build(catalog);
}

/** The resources that a change of `node` refreshes, through any containers between them. */
export function receiversOf(node: Node): Node[] {
  const reached = new Set(node.notifies);
  for (const target of reached) if (!target.work) for (const further of target.notifies) reached.add(further);
  return [...reached].filter(({ work }) => work?.prepared.refresh);
}
