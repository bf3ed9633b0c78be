import type { Reference, Resource } from '../../model/catalog/catalog.ts';
import type { RefreshResult, Report, ResourceResult } from '../report.ts';
import { Evaluation } from '../resource/evaluation.ts';
import type { RunContext } from '../resource/run-context.ts';
import { type Node, nameOf, receiversOf, type Work } from './graph.ts';
import type { RefreshJournal } from './refresh-journal.ts';

export interface RunnerOptions {
  /** Changes nothing, but for resources whose own `noop` is false. */
  noop?: boolean;
  /** Evaluates only the resources that have one of these tags. */
  tags?: string[];
  skipTags?: string[];
  /** Called just before a resource is changed or refreshed. */
  onStart?(resource: Reference): void;
  onOutput?(resource: Reference, text: string): void;
  onResult?(result: ResourceResult): void;
}

function hasTag({ type, title, tags = [], parameters }: Resource, wanted: string[]): boolean {
  const all = [type, title, ...tags, ...[parameters.tag ?? []].flat()].map((tag) => String(tag).toLowerCase());
  return wanted.some((tag) => all.includes(tag.toLowerCase()));
}

/** Evaluates each resource in order: a sync, then at most one refresh. */
export class Runner {
  readonly #order: Node[];
  readonly #context: RunContext;
  readonly #journal: RefreshJournal;
  readonly #options: RunnerOptions;
  /** Each node that lies downstream of a failure, with the resource that failed. */
  readonly #blocked = new Map<Node, Node>();
  /** The refreshes that noop changes would have caused. */
  readonly #noopCauses = new Map<Node, string[]>();
  /** The resources that were synced in a batch with an earlier resource. */
  readonly #syncedEarly = new Map<Node, Evaluation>();
  #changed = false;

  constructor(order: Node[], context: RunContext, journal: RefreshJournal, options: RunnerOptions) {
    this.#order = order;
    this.#context = context;
    this.#journal = journal;
    this.#options = options;
  }

  async run(): Promise<Report> {
    this.#dropUndeclared();
    const results: ResourceResult[] = [];
    let position = 0;
    for (const node of this.#order) {
      if (node.work) {
        await this.#context.yieldIfDue();
        const result = await this.#evaluate(node, node.work, position);
        if (node.isDropped) result.isDropped = true;
        if (result.state === 'failed') this.#blocked.set(node, node);
        results.push(result);
        this.#options.onResult?.(result);
      }
      const failure = this.#blocked.get(node);
      if (failure) for (const next of node.next) this.#blocked.set(next, this.#blocked.get(next) ?? failure);
      position++;
    }
    const owed = this.#journal.isPersistent ? this.#journal.receivers : [];
    return { results, changed: this.#changed, failed: this.#blocked.size > 0, owed };
  }

  /**
   * Drops the refreshes owed to resources that have left the catalog. Otherwise one would run if the name came back.
   */
  #dropUndeclared(): void {
    const { receivers } = this.#journal;
    if (receivers.length === 0 || this.#options.noop) return;
    const declared = new Set(this.#order.map(nameOf));
    for (const receiver of receivers) if (!declared.has(receiver)) this.#journal.remove(receiver);
  }

  #reasonToSkip(node: Node): Pick<ResourceResult, 'state' | 'message'> | undefined {
    const { tags, skipTags } = this.#options;
    if ((tags?.length && !hasTag(node.resource, tags)) || (skipTags && hasTag(node.resource, skipTags))) {
      return { state: 'excluded', message: 'left out by tags' };
    }
    const failure = this.#blocked.get(node);
    return failure && { state: 'skipped', message: `${nameOf(failure)} failed` };
  }

  /**
   * The resources that a change of `node` owes a refresh. A resource marked noop is left out, since it never refreshes.
   */
  #owedReceivers(node: Node): string[] {
    return receiversOf(node)
      .filter(({ work }) => work?.noop !== true)
      .map(nameOf);
  }

  #newEvaluation(node: Node): Evaluation {
    const { noop = false, onStart, onOutput } = this.#options;
    const beforeChange = async (): Promise<boolean> => {
      const receivers = this.#owedReceivers(node);
      await this.#journal.add(receivers, nameOf(node));
      if (!node.isDropped) onStart?.(node.resource);
      return receivers.length > 0 && this.#journal.isPersistent;
    };
    return new Evaluation(node.resource, node.work?.noop ?? noop, this.#context, { beforeChange, onOutput });
  }

  async #evaluate(node: Node, work: Work, position: number): Promise<ResourceResult> {
    const skip = this.#reasonToSkip(node);
    const owedCauses = work.prepared.refresh ? this.#journal.causesOf(nameOf(node)) : [];
    if (skip) {
      const refresh = owedCauses.length > 0 ? ({ causes: owedCauses, state: 'owed' } as const) : undefined;
      return this.#newEvaluation(node).result(refresh, skip);
    }
    if (work.type.syncTogether && !this.#syncedEarly.has(node)) await this.#syncBatch(work, position);
    const early = this.#syncedEarly.get(node);
    const evaluation = early ?? this.#newEvaluation(node);
    try {
      if (!early) await work.prepared.sync(evaluation);
    } catch (error) {
      evaluation.fail(error);
    }
    const causes = owedCauses.length > 0 ? owedCauses : this.#noopCauses.get(node);
    const refresh = causes && {
      causes,
      state: await this.#refresh(node, work, evaluation, causes, owedCauses.length > 0),
    };

    if (evaluation.changes.length > 0 || refresh?.state === 'pending') this.#recordNoopRefreshes(node, evaluation);
    if (evaluation.changes.length > 0 && !evaluation.noop) this.#changed = true;
    else if (evaluation.changeBegun && !evaluation.altered)
      this.#journal.cancel(this.#owedReceivers(node), nameOf(node));
    const result = evaluation.result(refresh);
    if (refresh?.state !== 'pending' || result.state !== 'unchanged') return result;
    return { ...result, state: 'pending', message: `refresh, for ${refresh.causes.join(', ')}` };
  }

  async #refresh(
    node: Node,
    work: Work,
    evaluation: Evaluation,
    causes: string[],
    isOwed: boolean,
  ): Promise<RefreshResult['state']> {
    if (evaluation.refreshed) {
      if (!evaluation.noop) this.#journal.remove(nameOf(node));
      return 'needless';
    }
    if (evaluation.noop || !isOwed) return 'pending';
    try {
      // As in Puppet, a refresh is an event for its own subscribers even when it finds nothing to do.
      await evaluation.beginChange();
      const outcome = await work.prepared.refresh?.(evaluation, causes);
      const others = causes.length > 1 ? ` and ${causes.length - 1} more` : '';
      await evaluation.changed(`refresh, for ${causes[0]}${others}${outcome ? `: ${outcome}` : ''}`);
      if (evaluation.refreshUndecided && this.#journal.isPersistent) return 'owed';
      this.#journal.remove(nameOf(node));
      return 'done';
    } catch (error) {
      evaluation.fail(error);
      return 'failed';
    }
  }

  /** Notes the refreshes that noop holds back, on either side of a notification, so that the report can show them. */
  #recordNoopRefreshes(node: Node, evaluation: Evaluation): void {
    for (const receiver of receiversOf(node)) {
      if (evaluation.changeBegun && receiver.work?.noop !== true) continue;
      const causes = this.#noopCauses.get(receiver) ?? [];
      causes.push(nameOf(node));
      this.#noopCauses.set(receiver, causes);
    }
  }

  /**
   * Syncs the resource at `position` together with the following resources of its type, up to the first that depends on
   * any in the batch.
   */
  async #syncBatch({ type }: Work, position: number): Promise<void> {
    const members = [];
    const mustWait = new Set<Node>();
    for (let index = position, node = this.#order[index]; node; node = this.#order[++index]) {
      if (node.work) {
        if (node.work.type !== type || mustWait.has(node) || this.#reasonToSkip(node)) break;
        const evaluation = this.#newEvaluation(node);
        this.#syncedEarly.set(node, evaluation);
        members.push({ declared: node.work.declared, evaluation });
      }
      if (node.work || mustWait.has(node) || this.#blocked.has(node)) for (const next of node.next) mustWait.add(next);
    }
    try {
      await type.syncTogether?.(members, this.#context);
    } catch (error) {
      for (const { evaluation } of members)
        if (!evaluation.failed && evaluation.changes.length === 0) evaluation.fail(error);
    }
  }
}
