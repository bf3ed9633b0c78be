// The palette, which goes to any view by a few letters of its name.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useLive } from '../data/live.ts';
import { isOperator } from '../data/session.ts';
import { deploymentList, deploymentSource } from '../data/sources.ts';
import { go, links, route } from '../routes.ts';
import { closeDialog, Modal } from '../ui/dialog.tsx';
import { Icon } from '../ui/icon.tsx';
import { type AnyState, State } from '../ui/state.tsx';
import { matcher } from '../wording.ts';

interface Destination {
  name: string;
  kind: string;
  link: string;
  state?: AnyState;
}

const MAX_SHOWN = 9;

export function Palette(): VNode {
  const { value: deployments = [] } = useLive(deploymentList);
  const destinations: Destination[] = [
    ...deployments.map(({ name, state }) => ({ name, state, kind: 'deployment', link: links.deployment(name) })),
    { name: 'Deployments', kind: 'view', link: links.deployments },
    { name: 'Operations', kind: 'view', link: links.operations },
    ...(isOperator.value ? [{ name: 'Deploy a blueprint', kind: 'view', link: links.deploy() }] : []),
  ];
  const here = route.value;
  const name = ('deployment' in here && here.deployment) || (deployments.length === 1 && deployments[0]?.name);
  return name ? <WithParts name={name} others={destinations} /> : <Chooser destinations={destinations} />;
}

function WithParts({ name, others }: { name: string; others: Destination[] }): VNode {
  const { value: view } = useLive(deploymentSource(name));
  const applications = (view?.summary?.applications ?? []).map(
    (id): Destination => ({ name: id, kind: 'application', link: links.application(name, id) }),
  );
  const parts = (kind: 'unit' | 'machine', all: ReadonlyMap<string, { state: AnyState }> = new Map()): Destination[] =>
    [...all].map(([id, { state }]) => ({ name: id, kind, state, link: links[kind](name, id) }));
  return (
    <Chooser
      destinations={[...applications, ...others, ...parts('unit', view?.units), ...parts('machine', view?.machines)]}
    />
  );
}

function Chooser({ destinations }: { destinations: Destination[] }): VNode {
  const [query, setQuery] = useState('');
  const [moves, setMoves] = useState(0);
  const matches = matcher(query);
  const isExact = ({ name }: Destination): number => Number(query.split(' ').includes(name));
  const shown = destinations
    .filter(({ name, kind }) => matches(name, kind))
    .sort((a, b) => isExact(b) - isExact(a))
    .slice(0, MAX_SHOWN);
  const chosen = ((moves % shown.length) + shown.length) % shown.length;
  const onKeyDown = (event: KeyboardEvent): void => {
    const destination = shown[chosen];
    if (event.key === 'ArrowDown') setMoves(moves + 1);
    else if (event.key === 'ArrowUp') setMoves(moves - 1);
    else if (event.key === 'Enter' && destination) {
      closeDialog();
      go(destination.link);
    } else return;
    event.preventDefault();
  };
  return (
    <Modal label="Jump to" look="palette">
      <div class="palette-query">
        <Icon name="search" />
        <input
          role="combobox"
          aria-label="Jump to"
          aria-expanded={shown.length > 0}
          aria-controls="places"
          aria-activedescendant={shown.length > 0 ? `place-${chosen}` : undefined}
          placeholder="A deployment, application, unit or machine"
          spellcheck={false}
          onKeyDown={onKeyDown}
          onInput={({ currentTarget }) => {
            setQuery(currentTarget.value);
            setMoves(0);
          }}
        />
      </div>
      <div id="places" role="listbox" aria-label="Places" hidden={shown.length === 0}>
        {shown.map(({ name, kind, link, state }, index) => (
          <a
            key={link}
            id={`place-${index}`}
            role="option"
            aria-selected={index === chosen}
            tabIndex={-1}
            href={link}
            onClick={closeDialog}
          >
            <strong>{name}</strong>
            <span class="muted">{kind}</span>
            {state && <State state={state} />}
          </a>
        ))}
      </div>
      {shown.length === 0 && <p class="muted">Nothing has that name.</p>}
    </Modal>
  );
}
