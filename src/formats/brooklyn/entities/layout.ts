// Decides which entities become applications, and which applications share machines.
import type { Problems } from '../../problems/problems.ts';
import { titleName, unusedName } from '../names.ts';
import { type Entity, lineage, subtree, titleOf } from './entity.ts';

export interface Application {
  name: string;
  entity: Entity;
  /** The outermost application around this one, on whose machines this one runs. */
  host?: Application;
  /** The cluster members or first members that the entity is, or is a part of, from the innermost. */
  memberships: Entity[];
}

function hasMachine({ kind }: Entity): boolean {
  return kind !== 'group' && kind !== 'cluster';
}

/**
 * Whether an application may have no units. A cluster of one has only its first member, so nothing may wait for the
 * other members.
 */
export function mayBeEmpty({ memberships }: Application, within: Entity): boolean {
  return memberships.some(
    ({ role, parent }) =>
      role === 'member' && parent?.children.some((each) => each.role === 'first') && lineage(parent).includes(within),
  );
}

function nameOf(entity: Entity): string {
  const labels = (each?: Entity): string[] => (each ? [...each.ids.slice(0, 1), ...each.names] : []);
  // A member is named after its cluster if possible, since the application stands for all the members.
  const candidates = [...labels(entity.role && entity.parent), ...labels(entity)];
  const fallback = /^[A-Z]/.test(entity.type) ? entity.kind : entity.type.split(':')[0]?.split('.').at(-1);
  const name = [...candidates, fallback ?? ''].map(titleName).find(Boolean) ?? entity.kind;
  return entity.role === 'first' ? `${name}-first` : name;
}

export class Layout {
  readonly applications: Application[] = [];

  /** `startsChildren` says whether a software process starts the entities below it. */
  constructor(root: Entity, startsChildren: (entity: Entity) => boolean, problems: Problems) {
    const visit = (entity: Entity, host?: Application): void => {
      let application: Application | undefined;
      if (hasMachine(entity)) {
        // "new" and "all" are avoided, since they mean something else in a placement.
        const isTaken = (name: string): boolean =>
          ['new', 'all'].includes(name) || this.applications.some((other) => other.name === name);
        const memberships = lineage(entity).filter(({ role }) => role);
        application = { name: unusedName(nameOf(entity), isTaken, '-'), entity, host, memberships };
        this.applications.push(application);
      }
      const idle = application && entity.kind !== 'same-server' && !startsChildren(entity);
      for (const child of entity.children) {
        if (!idle) visit(child, host ?? application);
        else if (subtree(child).some(hasMachine)) {
          const advice = `to run it, set "children.startable.mode" on ${titleOf(entity)}`;
          problems.warn(child.place, `${titleOf(child)} is left out, since Brooklyn would not start it; ${advice}`);
        }
      }
    };
    visit(root);
  }

  of(entity: Entity): Application | undefined {
    return this.applications.find((application) => application.entity === entity);
  }

  /** The application on whose machine the entity is. */
  around(entity: Entity): Application | undefined {
    return lineage(entity)
      .map((each) => this.of(each))
      .find(Boolean);
  }

  below(entity: Entity): Application[] {
    return subtree(entity).flatMap((each) => this.of(each) ?? []);
  }

  /** All applications that run on the same machines as this one, itself included. */
  beside(application: Application): Application[] {
    const host = application.host ?? application;
    return this.applications.filter((other) => (other.host ?? other) === host);
  }
}
