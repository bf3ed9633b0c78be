import type { Reference, Resource } from '../../model/catalog/catalog.ts';
import { formatReference, type RefreshResult, type Report, type ResourceResult } from '../report.ts';
import { Visit } from '../resource/evaluation.ts';
import type { Host } from '../resource/run-context.ts';
import { type Node, receiversOf, type Work } from './graph.ts';
import type { OwedRefreshes } from './refresh-journal.ts';

export interface TransactionOptions {
  /** Changes nothing, but for resources whose own `noop` is false. */
  noop?: boolean;
  /** Only the resources that have one of these. */
  tags?: string[];
  skipTags?: string[];
  /** It is about to be changed or refreshed. */
  onStart?(resource: Reference): void;
  onOutput?(resource: Reference, text: string): void;
  onResult?(result: ResourceResult): void;
}

function nameOf(node: Node): string {
  node.name ??= formatReference(node.resource);
  return node.name;
}

function hasTag({ type, title, tags = [], parameters }: Resource, wanted: string[]): boolean {
  const all = [type, title, ...tags, ...[parameters.tag ?? []].flat()].map((tag) => String(tag).toLowerCase());
  return wanted.some((tag) => all.includes(tag.toLowerCase()));
}

/** Gives each resource its turn: a sync, then at most one refresh. */
export class Transaction {
  readonly #order: Node[];
  readonly #host: Host;
  readonly #owed: OwedRefreshes;
  readonly #options: TransactionOptions;
  /** Each node that lies downstream of a failure, with the resource that failed. */
  readonly #blocked = new Map<Node, Node>();
  /** The refreshes that noop changes would have caused. */
  readonly #wouldOwe = new Map<Node, string[]>();
  /** Resources that were synced along with an earlier neighbour. */
  readonly #syncedEarly = new Map<Node, Visit>();
  #changed = false;

  constructor(order: Node[], host: Host, owed: OwedRefreshes, options: TransactionOptions) {
    this.#order = order;
    this.#host = host;
    this.#owed = owed;
    this.#options = options;
  }

  async run(): Promise<Report> {
    this.#dropUndeclared();
    const results: ResourceResult[] = [];
    let place = 0;
    for (const node of this.#order) {
      if (node.work) {
        await this.#host.breathe();
        const result = await this.#takeTurn(node, node.work, place);
        if (result.state === 'failed') this.#blocked.set(node, node);
        results.push(result);
        this.#options.onResult?.(result);
      }
      const failure = this.#blocked.get(node);
      if (failure) for (const next of node.next) this.#blocked.set(next, this.#blocked.get(next) ?? failure);
      place++;
    }
    const owed = this.#owed.lasting ? this.#owed.receivers : [];
    return { results, changed: this.#changed, failed: this.#blocked.size > 0, owed };
  }

  /** A refresh owed to a resource that has left the catalog must not go off when one of that name comes back. */
  #dropUndeclared(): void {
    const { receivers } = this.#owed;
    if (receivers.length === 0 || this.#options.noop) return;
    const declared = new Set(this.#order.map(nameOf));
    for (const receiver of receivers) if (!declared.has(receiver)) this.#owed.settle(receiver);
  }

  #whyPassedOver(node: Node): Pick<ResourceResult, 'state' | 'message'> | undefined {
    const { tags, skipTags } = this.#options;
    if ((tags?.length && !hasTag(node.resource, tags)) || (skipTags && hasTag(node.resource, skipTags))) {
      return { state: 'excluded', message: 'left out by tags' };
    }
    const failure = this.#blocked.get(node);
    return failure && { state: 'skipped', message: `${nameOf(failure)} failed` };
  }

  /** A resource that is itself marked noop would never pay, so it is owed nothing. */
  #debtors(node: Node): string[] {
    return receiversOf(node)
      .filter(({ work }) => work?.noop !== true)
      .map(nameOf);
  }

  #visit(node: Node): Visit {
    const { noop = false, onStart, onOutput } = this.#options;
    const announce = async (): Promise<boolean> => {
      const debtors = this.#debtors(node);
      await this.#owed.owe(debtors, nameOf(node));
      onStart?.(node.resource);
      return debtors.length > 0 && this.#owed.lasting;
    };
    return new Visit(node.resource, node.work?.noop ?? noop, this.#host, { announce, onOutput });
  }

  async #takeTurn(node: Node, work: Work, place: number): Promise<ResourceResult> {
    const passedOver = this.#whyPassedOver(node);
    const owedCauses = work.managed.refresh ? this.#owed.causesOf(nameOf(node)) : [];
    if (passedOver) {
      const refresh = owedCauses.length > 0 ? ({ causes: owedCauses, state: 'owed' } as const) : undefined;
      return this.#visit(node).result(refresh, passedOver);
    }
    if (work.type.syncTogether && !this.#syncedEarly.has(node)) await this.#syncNeighbours(work, place);
    const early = this.#syncedEarly.get(node);
    const visit = early ?? this.#visit(node);
    try {
      if (!early) await work.managed.sync(visit);
    } catch (error) {
      visit.fail(error);
    }
    const causes = owedCauses.length > 0 ? owedCauses : this.#wouldOwe.get(node);
    const refresh = causes && { causes, state: await this.#refresh(node, work, visit, causes, owedCauses.length > 0) };

    if (visit.changes.length > 0 || refresh?.state === 'pending') this.#tellNoopReceivers(node, visit);
    if (visit.changes.length > 0 && !visit.noop) this.#changed = true;
    else if (visit.announced && !visit.altered) this.#owed.withdraw(this.#debtors(node), nameOf(node));
    const result = visit.result(refresh);
    if (refresh?.state !== 'pending' || result.state !== 'unchanged') return result;
    return { ...result, state: 'pending', message: `refresh, for ${refresh.causes.join(', ')}` };
  }

  async #refresh(
    node: Node,
    work: Work,
    visit: Visit,
    causes: string[],
    due: boolean,
  ): Promise<RefreshResult['state']> {
    if (visit.refreshed) {
      if (!visit.noop) this.#owed.settle(nameOf(node));
      return 'needless';
    }
    if (visit.noop || !due) return 'pending';
    try {
      // As in Puppet, a refresh is an event for its own subscribers even when it finds nothing to do.
      await visit.announce();
      const outcome = await work.managed.refresh?.(visit);
      const others = causes.length > 1 ? ` and ${causes.length - 1} more` : '';
      await visit.changed(`refresh, for ${causes[0]}${others}${outcome ? `: ${outcome}` : ''}`);
      if (visit.undecided && this.#owed.lasting) return 'owed';
      this.#owed.settle(nameOf(node));
      return 'done';
    } catch (error) {
      visit.fail(error);
      return 'failed';
    }
  }

  #tellNoopReceivers(node: Node, visit: Visit): void {
    for (const receiver of receiversOf(node)) {
      if (visit.announced && receiver.work?.noop !== true) continue;
      const causes = this.#wouldOwe.get(receiver) ?? [];
      causes.push(nameOf(node));
      this.#wouldOwe.set(receiver, causes);
    }
  }

  /** Syncs the resource at `place` with those of its type that come straight after it and wait for none of them. */
  async #syncNeighbours({ type }: Work, place: number): Promise<void> {
    const members = [];
    const mustWait = new Set<Node>();
    for (let index = place, node = this.#order[index]; node; node = this.#order[++index]) {
      if (node.work) {
        if (node.work.type !== type || mustWait.has(node) || this.#whyPassedOver(node)) break;
        const visit = this.#visit(node);
        this.#syncedEarly.set(node, visit);
        members.push({ declared: node.work.declared, visit });
      }
      if (node.work || mustWait.has(node) || this.#blocked.has(node)) for (const next of node.next) mustWait.add(next);
    }
    try {
      await type.syncTogether?.(members, this.#host);
    } catch (error) {
      for (const { visit } of members) if (!visit.failed && visit.changes.length === 0) visit.fail(error);
    }
  }
}
